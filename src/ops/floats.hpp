// The layout of float32 and float64, for formulas that are written once for both.
#pragma once

#include <cmath>
#include <limits>

#include "core/bits.hpp"
#include "ops/formulas.hpp"

namespace twinfold::ops {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Whichever of the two suits the precision of x.
template <class T>
T by_precision(Value x, T for_float32, T for_float64) {
  return x.dtype() == float32 ? for_float32 : for_float64;
}

inline int fraction_bits(Value x) { return by_precision(x, 23, 52); }
inline double two_to(int exponent) { return std::ldexp(1, exponent); }

/// The bits of x as a signed integer; any bits at all if x is NaN.
inline Value bits_of(Value x) { return number_bits(x, signed_like(x.dtype())); }
inline Value from_bits(Value bits) {
  return bitcast(bits, dtype_with(Kind::floating, itemsize(bits.dtype())));
}

/// x, negated where the top bit of the integer `sign` is set. Neither may come from a NaN that matters.
inline Value flip_sign(Value x, Value sign) { return from_bits(bits_of(x) ^ (sign & sign_bit(x.dtype()))); }

}  // namespace twinfold::ops
