// A number held as the sum of two floats, for the steps of a formula that one rounding would spoil.
#pragma once

#include "ops/floats.hpp"

namespace twinfold::ops {

struct Pair {
  Value high;
  Value low;
};

inline Value rounded(Pair x) { return x.high + x.low; }

inline Pair select(Value condition, Pair if_true, Pair if_false) {
  return {select(condition, if_true.high, if_false.high), select(condition, if_true.low, if_false.low)};
}

/// a + b exactly, if a is a multiple of the last place of b, as when it is zero or the larger (Dekker).
inline Pair ordered_sum(Term a, Term b) {
  const Value sum = a + b;
  return {sum, (a - sum) + b};
}

/// a + b exactly, in any order (Knuth).
inline Pair exact_sum(Term a, Term b) {
  const Value sum = a + b, b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

inline Pair exact_product(Term a, Term b) {
  const Value product = a * b;
  return {product, fma(a, b, -product)};
}

/// a * b + c, for a product of at most half of c, or a result that is exact.
inline Pair ordered_fma(Term a, Term b, Term c) {
  const Value sum = fma(a, b, c);
  return {sum, fma(a, b, c - sum)};
}

/// The same number, with a low part of at most half a last place.
inline Pair normalized(Pair x) { return ordered_sum(x.high, x.low); }

/// One of the two must be normalized, since the product of the low parts is left out.
inline Pair product(Pair a, Pair b) {
  const auto [high, error] = exact_product(a.high, b.high);
  return {high, fma(a.low, b.high, fma(a.high, b.low, error))};
}

/// A constant that the coefficients give as a sum.
inline Pair constant_pair(Value model, const Numbers& parts) {
  return {like(model, parts.of(model)[0]), like(model, parts.of(model)[1])};
}

/// 1 / x to within an eighth, and exactly for a power of two: enough to scale a correction.
inline Value rough_reciprocal(Value x) { return from_bits(2 * bits_in(x, 1) - bits_of(x)); }

/// a / b for normalized pairs, to about three bits more than a float.
inline Pair quotient(Pair a, Pair b) {
  const Value high = a.high / b.high;
  const Value residue = fma(-high, b.low, fma(-high, b.high, a.high) + a.low);
  return {high, residue * rough_reciprocal(b.high)};
}

}  // namespace twinfold::ops
