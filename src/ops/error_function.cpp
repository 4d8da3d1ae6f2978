// The error function and its complement, each from one minimax polynomial over its whole range.
#include "ops/coefficients.hpp"
#include "ops/exponential.hpp"

namespace twinfold::ops {

Value erf(Value x) {
  // The polynomial gives w = 2 (1 - sqrt(erfc(a))). Near 0, erf(a) is nearly w; as w nears 2, the last step
  // squares its error away. So no exponential is needed, and no second branch.
  const Value a = ir::minimum(absolute(x), by_precision(x, 4, 6));
  const auto series = erf_series.of(x);
  const Value p =
      x.dtype() == float32 ? horner(a, series) : horner(a, series.first(8), horner(a - 3, series.subspan(8)));
  const Value w = fma(p, a, a);
  return canonical(with_sign_of(fma(w * -0.25, w, w), x));
}

Value erfc(Value x) {
  // exp(-a^2) (1 + excess) / (1 + 2 a), where the excess stays below 0.3 and so loses little to rounding.
  const Value a = ir::minimum(absolute(x), by_precision(x, 10.1, 27.3));
  const Scaled gaussian = exp_of_pair(exact_product(-a, a));
  const Pair e = normalized(gaussian.significand);
  const Value u = a / (a + 2), excess = u * polynomial(fma(u, 2, -1), erfc_series);
  const auto [high, error] = ordered_fma(e.high, excess, e.high);
  const Value significand = rounded(quotient({high, error + e.low}, exact_sum(1, a + a)));
  const auto reflected = [&](Value tail) { return select(x < 0, 2 - tail, tail); };
  return with_special_cases(a < by_precision(x, 9, 26), reflected(scale(significand, gaussian.exponent)),
                            [&] { return reflected(scale_widely(significand, gaussian.exponent)); });
}

}  // namespace twinfold::ops
