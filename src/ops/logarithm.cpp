// Logarithms and the functions made of them. Each writes x as 2^k m with m near 1, so that log(x) is
// k log(2) + log(m), and takes log(m) from a minimax polynomial.
#include "ops/logarithm.hpp"

#include <numbers>

#include "ops/coefficients.hpp"
#include "ops/exponential.hpp"

namespace twinfold::ops {
namespace {

struct Split {
  Value k;
  Value m;
};

/// Where m starts, for a series in (m - 1) / (m + 1) and for one in m - 1.
constexpr double ratio_start = std::numbers::sqrt2 / 2, difference_start = 2.0 / 3;

double usual_start(Value x) { return by_precision(x, difference_start, ratio_start); }

/// With m in [start, 2 start). If x is not a positive normal number, |k| is at least the bias less 1.
Split split(Value x, double start) {
  const Value k = (bits_of(x) - bits_in(x, start)) >> fraction_bits(x);
  return {convert(convert(k, int32), x.dtype()), from_bits(bits_of(x) - (k << fraction_bits(x)))};
}

/// The same, for subnormal numbers too.
Split split_widely(Value x, double start) {
  const Value is_small = x < two_to(1 - exponent_bias(x));
  const auto [k, m] = split(select(is_small, x * two_to(fraction_bits(x)), x), start);
  return {select(is_small, k - fraction_bits(x), k), m};
}

/// k log(2) + x.
Pair add_exponent(Value k, Pair x) {
  const auto ln2 = short_ln2_parts.of(k);
  const auto [high, error] = ordered_sum(k * ln2[0], x.high);
  return {high, error + fma(k, ln2[1], x.low)};
}

/// log(1 + f), where f is m - 1. Float64 would need too long a series in f, so it pays for a division.
Pair log1p_reduced(Value f) {
  const Value minus_half_f = f * -0.5;
  const auto [high, error] = ordered_fma(minus_half_f, f, f);
  if (f.dtype() == float32) return {high, fma(f * f * f, polynomial(f, log1p_series), error)};
  // log(1 + f) = 2 atanh(s), and 2 s = f - f^2 / 2 + s f^2 / 2.
  const Value s = f / (2 + f), z = s * s;
  const Value series = z * fma(z, polynomial(z, atanh_series), 2.0 / 3);
  return {high, fma(s, fma(-minus_half_f, f, series), error)};
}

Pair natural_log(Split x) { return add_exponent(x.k, log1p_reduced(x.m - 1)); }

/// log(x) for a positive x, well inside the normal range, whose low part is about a last place at most.
Pair log_of_pair(Pair x) {
  const auto [k, m] = split(x.high, usual_start(x.high));
  const Value two_to_minus_k = from_bits(bits_of(m) - bits_of(x.high) + bits_in(m, 1));
  const Pair f = ordered_sum(m - 1, x.low * two_to_minus_k);
  const auto [high, low] = log1p_reduced(f.high);
  return add_exponent(k, {high, low + fma(-f.high, f.low, f.low)});
}

/// Extends a logarithm from the positive normal numbers to every x.
Value on_whole_domain(Value x, const std::function<Value(Split)>& logarithm) {
  const Split usual = split(x, usual_start(x));
  return with_special_cases(absolute(usual.k) < exponent_bias(x) - 1, logarithm(usual), [&] {
    const Value positive = select(x < infinity, logarithm(split_widely(x, usual_start(x))), x);
    return select(x > 0, positive, select(x == 0, -infinity, like(x, not_a_number)));
  });
}

Value log_times(Value x, const Numbers& factor_parts) {
  return on_whole_domain(x, [&](Split parts) {
    const auto [high, low] = natural_log(parts);
    const auto factor = factor_parts.of(x);
    return fma(high, factor[0], fma(low, factor[0], high * factor[1]));
  });
}

/// Adding 1 to a number this large makes no difference to its logarithm, and its square is finite.
constexpr double huge = 0x1p60;

}  // namespace

Pair precise_log(Value x) {
  // log(m) = 2 atanh(s) = 2 s + s^3 (2 / 3 + z P(z)), with s = (m - 1) / (m + 1) and z = s^2.
  const auto [k, m] = split_widely(x, ratio_start);
  const Value f = m - 1, inverse = 1 / (m + 1), s = f * inverse;
  const Value s_error = fma(-s, f, fma(s, -2, f)) * inverse;
  const Pair z = exact_product(s, s), cube = exact_product(z.high, s);
  const auto two_thirds = two_thirds_parts.of(x);
  const Pair series = ordered_fma(z.high, polynomial(z.high, atanh_series), two_thirds[0]);
  const Pair rest = product({cube.high, fma(z.low, s, cube.low)}, {series.high, series.low + two_thirds[1]});
  const Value slope = fma(fma(z.high, z.high, z.high), 2, 2);
  const auto [high, error] = ordered_sum(s + s, rest.high);
  return add_exponent(k, {high, error + fma(s_error, slope, rest.low)});
}

Value log(Value x) {
  return on_whole_domain(x, [&](Split parts) {
    if (x.dtype() == float64) return rounded(natural_log(parts));
    // The float32 nearest to log(2) happens to be good to 28 bits, so no pair is needed.
    const Value f = parts.m - 1;
    return fma(parts.k, std::numbers::ln2, fma(fma(polynomial(f, log1p_series), f, -0.5) * f, f, f));
  });
}

Value log2(Value x) { return log_times(x, log2e_parts); }
Value log10(Value x) { return log_times(x, log10e_parts); }

Value log1p(Value x) {
  const Value ordinary = with_sign_of(rounded(log_of_pair(exact_sum(1, x))), x);
  return with_special_cases((x > -1) & (x < huge), ordinary, [&] { return log(1 + x); });
}

Value logaddexp(Value x, Value y) {
  const Value larger = select(x > y, x, y), smaller = select(x > y, y, x);
  const Pair gap = exact_sum(smaller, -larger);
  const Scaled ratio = exp_of_pair(gap);
  const Pair significand = normalized(ratio.significand);
  const Value power = scale(like(x, 1), ratio.exponent);
  const Pair sum = ordered_sum(1, significand.high * power);
  const Pair excess = log_of_pair({sum.high, fma(significand.low, power, sum.low)});
  const Pair total = exact_sum(larger, excess.high);
  return with_special_cases(gap.high > -exp_limit(x), total.high + (total.low + excess.low), [&] {
    return larger + select(x == y, 0, scale_widely(significand.high, ratio.exponent));
  });
}

Value asinh(Value x) {
  // log(a + root), where root^2 = a^2 + 1. Written in root - 1, the residue keeps the square of a tiny a.
  const Value a = absolute(x), root = ir::sqrt(fma(a, a, 1)), excess = root - 1;
  const Value residue = fma(-excess, excess, fma(a, a, excess * -2));
  const auto [sum, error] = ordered_sum(root, a);
  const Value ordinary = rounded(log_of_pair({sum, fma(residue, rough_reciprocal(root + root), error)}));
  return with_special_cases(a < huge, with_sign_of(ordinary, x),
                            [&] { return with_sign_of(log(a) + std::numbers::ln2, x); });
}

Value acosh(Value x) {
  const Value radicand = fma(x, x, -1), root = ir::sqrt(radicand), residue = fma(-root, root, radicand);
  const auto [sum, error] = ordered_sum(x, root);
  const Value ordinary = rounded(log_of_pair({sum, fma(residue, rough_reciprocal(root + root), error)}));
  return with_special_cases((x >= 1) & (x < huge), ordinary,
                            [&] { return select(x < 1, not_a_number, log(x) + std::numbers::ln2); });
}

Value atanh(Value x) {
  // log(1 + 2 a / (1 - a)) / 2.
  const Value a = absolute(x);
  const Pair ratio = quotient({a + a, like(x, 0)}, ordered_sum(1, -a)), sum = exact_sum(1, ratio.high);
  const Value ordinary = 0.5 * rounded(log_of_pair({sum.high, sum.low + ratio.low}));
  return with_special_cases(a < 1, with_sign_of(ordinary, x),
                            [&] { return select(a == 1, x * infinity, not_a_number); });
}

}  // namespace twinfold::ops
