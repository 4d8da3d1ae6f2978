// Inverse sine, cosine and tangent. An identity takes each to a small argument, for a minimax polynomial.
#include "ops/coefficients.hpp"
#include "ops/pair.hpp"

namespace twinfold::ops {
namespace {

/// quarters * pi / 2 + factor * angle, where both multipliers are small powers of two, or zero.
Value turned(Value quarters, Value factor, Pair angle) {
  const auto half_pi = half_pi_parts.of(quarters);
  const auto [high, error] = ordered_fma(factor, angle.high, quarters * half_pi[0]);
  return high + fma(factor, angle.low, fma(quarters, half_pi[1], error));
}

/// asin(a) where `is_small`, and otherwise acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
Pair reduced_asin(Value a, Value is_small) {
  const Value z = select(is_small, a * a, fma(a, -0.5, 0.5)), s = select(is_small, a, ir::sqrt(z));
  return {s, s * z * polynomial(z, asin_series)};
}

/// For t in [0, 1].
Pair reduced_atan(Value t) { return {t, t * (t * t) * polynomial(t * t, atan_series)}; }

Value choose(Value condition, double if_true, double if_false, Value model) {
  return select(condition, if_true, like(model, if_false));
}

}  // namespace

Value asin(Value x) {
  const Value a = absolute(x), is_small = a <= 0.5;
  const Pair angle = reduced_asin(a, is_small);
  return canonical(with_sign_of(select(is_small, rounded(angle), turned(like(x, 1), like(x, -2), angle)), x));
}

Value acos(Value x) {
  const Value a = absolute(x), is_small = a <= 0.5;
  const Value quarters = select(is_small, 1, choose(x < 0, 2, 0, x));
  const Value factor = flip_sign(choose(is_small, -1, 2, x), bits_of(x));
  return canonical(turned(quarters, factor, reduced_asin(a, is_small)));
}

Value atan(Value x) {
  const Value a = absolute(x), is_steep = a > 1;
  const Pair angle = reduced_atan(select(is_steep, 1 / a, a));
  return canonical(with_sign_of(select(is_steep, turned(like(x, 1), like(x, -1), angle), rounded(angle)), x));
}

Value atan2(Value x, Value y) {
  const Value rise = absolute(x), run = absolute(y), is_steep = rise > run, is_leftward = bits_of(y) < 0;
  const Value ratio = select(is_steep, run, rise) / select(is_steep, rise, run);
  // Two zeros lie along the axis, and two infinities along the diagonal.
  const Value t = select(rise == run, 0, ratio), is_diagonal = (rise == run) & (run != 0);
  const Value quarters = select(is_diagonal, choose(is_leftward, 1.5, 0.5, x),
                                select(is_steep, 1, choose(is_leftward, 2, 0, x)));
  return canonical(
      with_sign_of(turned(quarters, choose(is_steep == is_leftward, 1, -1, x), reduced_atan(t)), x));
}

}  // namespace twinfold::ops
