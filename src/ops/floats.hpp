// What a formula needs in order to be written once for float32 and float64.
#pragma once

#include <cmath>
#include <limits>
#include <ranges>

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
inline int exponent_bias(Value x) { return by_precision(x, 127, 1023); }
inline double two_to(int exponent) { return std::ldexp(1, exponent); }

/// The bits of x as a signed integer. A NaN gives those of any NaN.
inline Value bits_of(Value x) { return number_bits(x, signed_like(x.dtype())); }
/// The bits that `number` has in the dtype of `model`.
inline std::uint64_t bits_in(Value model, double number) { return Scalar(number).cast(model.dtype()).bits(); }

inline Value from_bits(Value bits) { return reinterpret(bits); }

/// `copysign`, for when the sign of a NaN does not matter and so need not be made canonical.
inline Value with_sign_of(Value magnitude, Value x) { return copysign(magnitude, from_bits(bits_of(x))); }

/// x, negated where the top bit of the integer `sign` is set. Neither may come from a NaN that matters.
inline Value flip_sign(Value x, Value sign) { return from_bits(bits_of(x) ^ (sign & sign_bit(x.dtype()))); }

/// A list of constants for each precision.
struct Numbers {
  std::initializer_list<double> for_float32;
  std::initializer_list<double> for_float64{};

  std::span<const double> of(Value x) const { return by_precision(x, for_float32, for_float64); }
};

/// c[0] + x (c[1] + x (... + x innermost)), which is Horner's rule.
inline Value horner(Value x, std::span<const double> c, Value innermost = {}) {
  Value sum = innermost;
  for (const double coefficient : c | std::views::reverse)
    sum = sum ? fma(sum, x, coefficient) : like(x, coefficient);
  return sum;
}

inline Value polynomial(Value x, const Numbers& coefficients) { return horner(x, coefficients.of(x)); }

/// x + x^3 P(x^2).
inline Value odd_polynomial(Value x, const Numbers& coefficients) {
  return fma(x * x * polynomial(x * x, coefficients), x, x);
}

/// A whole number as a float, and as the low bits of an integer of that size.
struct Whole {
  Value number;
  Value low_bits;
};

/// The whole number nearest to x * factor. The sum leaves no room for a fraction, so it does the rounding.
/// A product too large for that still gives a huge number of the right sign.
inline Whole nearest_whole(Value x, double factor) {
  const double shifter = 1.5 * two_to(fraction_bits(x));
  const Value shifted = fma(x, factor, shifter);
  return {shifted - shifter, bits_of(shifted)};
}

/// How a function ends: with `ordinary` where `is_ordinary`, and otherwise with `special`, which runs only if
/// some lane needs it. Only the special cases may give NaN, so only they pay for making it canonical.
inline Value with_special_cases(Value is_ordinary, Value ordinary, const std::function<Value()>& special) {
  return select_rarely(~is_ordinary, [&] { return canonical(special()); }, from_bits(bits_of(ordinary)));
}

}  // namespace twinfold::ops
