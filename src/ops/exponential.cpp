// Exponentials and hyperbolic functions. Each writes x as n log(2) + r, so that exp(x) is 2^n exp(r), and
// takes exp(r) from a minimax polynomial.
#include "ops/exponential.hpp"

#include <numbers>

#include "ops/coefficients.hpp"

namespace twinfold::ops {
namespace {

/// x = n log(2) + r. The high part of r is exact.
struct Reduced {
  Whole n;
  Pair r;
};

Reduced reduce(Value x) {
  const auto ln2 = ln2_parts.of(x);
  const Whole n = nearest_whole(x, std::numbers::log2e);
  return {n, {fma(n.number, -ln2[0], x), n.number * -ln2[1]}};
}

/// exp(r) - 1 - r.high.
Value expm1_tail(Pair r) {
  const Value sum = rounded(r);
  return fma(sum * sum, polynomial(sum, expm1_series), r.low);
}

Whole offset(Whole n, int by) { return {n.number + by, n.low_bits + by}; }

struct Hyperbolic {
  Value sinh;
  Value cosh;
};

/// By the addition formulas, from the odd and the even terms of exp(r). Nothing is divided.
Hyperbolic hyperbolic(Value a) {
  const auto [n, r] = reduce(a);
  const Value sum = rounded(r), z = sum * sum;
  const Value cosh_r_tail = z * polynomial(z, cosh_series);
  const Value sinh_r_tail = fma(z * sum, polynomial(z, sinh_series), r.low);
  const Value up = scale(like(a, 0.5), n), down = rough_reciprocal(up) * 0.25;
  const Value sinh_n = up - down, cosh_n = up + down;
  return {fma(cosh_n, r.high, sinh_n) + fma(sinh_n, cosh_r_tail, cosh_n * sinh_r_tail),
          up + fma(sinh_n, r.high, fma(cosh_n, cosh_r_tail, fma(sinh_n, sinh_r_tail, down)))};
}

/// `ordinary`, until 2^-n underflows. By then sinh and cosh are both exp(a) / 2.
Value or_half_exp(Value a, Value ordinary) {
  return with_special_cases(a < exp_limit(a) - 2, ordinary, [&] {
    const auto [significand, n] = exp_of_pair({a, like(a, 0)});
    return scale_widely(rounded(significand), offset(n, -1));
  });
}

/// exp(x) in the fewest steps that keep it within one last place.
struct ShortExp {
  Value significand;
  Whole n;
};

ShortExp short_exp(Value x) {
  const auto [n, parts] = reduce(x);
  const Value r = fma(n.number, -ln2_parts.of(x)[1], parts.high);
  return {fma(fma(polynomial(r, exp_series), r, 1), r, 1), n};
}

}  // namespace

Value scale(Value x, Whole n) { return from_bits(bits_of(x) + (n.low_bits << fraction_bits(x))); }

Value scale_widely(Value x, Whole n) {
  const Whole half = nearest_whole(n.number, 0.5), rest{n.number - half.number, n.low_bits - half.low_bits};
  const Value scaled = x * scale(like(x, 1), half) * scale(like(x, 1), rest);
  const int limit = exponent_bias(x) * 3 / 2;
  return select(n.number > limit, infinity, select(n.number < -limit, 0, scaled));
}

Scaled exp_of_pair(Pair x) {
  const auto [n, r] = reduce(x.high);
  const auto [high, error] = ordered_sum(1, r.high);
  return {{high, error + expm1_tail({r.high, r.low + x.low})}, n};
}

Value exp(Value x) {
  const ShortExp e = short_exp(x);
  return with_special_cases(absolute(x) < exp_limit(x), scale(e.significand, e.n),
                            [&] { return scale_widely(e.significand, e.n); });
}

Value exp2(Value x) {
  const Whole n = nearest_whole(x, 1);
  const Value r = x - n.number, significand = fma(polynomial(r, exp2_series), r, 1);
  return with_special_cases(absolute(x) < exponent_bias(x) - 2, scale(significand, n),
                            [&] { return scale_widely(significand, n); });
}

Value expm1(Value x) {
  const auto [n, r] = reduce(x);
  const Value power = scale(like(x, 1), n);
  const Value ordinary = fma(power, expm1_tail(r), fma(power, r.high, power - 1));
  return with_special_cases(absolute(x) < exp_limit(x), with_sign_of(ordinary, x),
                            [&] { return exp(x) - 1; });
}

Value sinh(Value x) {
  const Value a = absolute(x);
  return canonical(with_sign_of(or_half_exp(a, hyperbolic(a).sinh), x));
}

Value cosh(Value x) {
  const Value a = absolute(x);
  return or_half_exp(a, hyperbolic(a).cosh);
}

Value tanh(Value x) {
  const Value a = absolute(x);
  const ShortExp e = short_exp(2 * minimum(a, like(a, 20)));
  const Value large = 1 - 2 / fma(e.significand, scale(like(x, 1), e.n), 1);
  return canonical(with_sign_of(select(a < 0.625, odd_polynomial(a, tanh_series), large), x));
}

}  // namespace twinfold::ops
