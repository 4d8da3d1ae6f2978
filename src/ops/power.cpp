// Powers and roots.
#include "ops/exponential.hpp"
#include "ops/logarithm.hpp"

namespace twinfold::ops {
namespace {

/// By repeated squaring. A negative exponent gives the truncated value, which is 0 unless x is 1 or -1.
Value integer_power(Value x, Value y) {
  const ir::Variable result(like(x, 1)), base(select(y < 0, reciprocal(x), x));
  const ir::Variable exponent(select(y < 0, (y & 1) + 2, y));
  x.builder().loop_while([&] { return any_lane(exponent.get() != 0); },
                         [&] {
                           result.set(result.get() * select((exponent.get() & 1) != 0, base.get(), 1));
                           base.set(square(base.get()));
                           exponent.set(exponent.get() >> 1);
                         });
  return result.get();
}

/// exp(y log(x)), with the special cases of C's Annex F.
Value general_power(Value x, Value y) {
  const Value a = absolute(x);
  const Pair logarithm = precise_log(a), exponent = exact_product(y, logarithm.high);
  const Scaled power = exp_of_pair({exponent.high, fma(y, logarithm.low, exponent.low)});
  const Value significand = rounded(power.significand);
  const Value is_ordinary = (x > 0) & (x < infinity) & (absolute(exponent.high) < exp_limit(x));
  return with_special_cases(is_ordinary, scale(significand, power.exponent), [&] {
    const Value extreme = select((a > 1) == (y > 0), infinity, like(x, 0));
    const Value finite = select((a > 0) & (a < infinity), scale_widely(significand, power.exponent), extreme);
    const Value magnitude = select(a == 1, 1, finite);
    const Value is_whole = ir::rint(y) == y, is_odd = is_whole & (ir::rint(y * 0.5) != y * 0.5);
    const Value is_undefined = isnan(x) | isnan(y) | ((x < 0) & (x > -infinity) & ~is_whole);
    const Value defined = select(is_odd, with_sign_of(magnitude, x), magnitude);
    return select((x == 1) | (y == 0), 1, select(is_undefined, not_a_number, defined));
  });
}

/// The cube root of a positive normal number, with no division.
Value cube_root(Value a) {
  // A float's bits are roughly its logarithm, so a third of them gives a^(-1/3) to within 4%.
  const int half_width = 4 * itemsize(a.dtype());
  const Value high_half = number_bits(a, unsigned_like(a.dtype())) >> half_width;
  const std::uint64_t start = bits_in(a, 1) / 3 + bits_in(a, 0.967);
  Value inverse = from_bits(start - high_half * ((std::uint64_t{1} << half_width) / 3));
  // The first terms of (1 - e)^(-1/3) leave 15 good bits, and then 29.
  const auto shortfall = [&] { return fma(-a * inverse, inverse * inverse, 1); };
  const Value e = shortfall();
  inverse = fma(inverse * e, fma(fma(e, 14.0 / 81, 2.0 / 9), e, 1.0 / 3), inverse);
  if (a.dtype() == float64) inverse = fma(inverse * (1.0 / 3), shortfall(), inverse);
  // One step of Newton's method on the root itself.
  const Value root = a * (inverse * inverse);
  return fma(fma(-root * root, root, a), inverse * inverse * (1.0 / 3), root);
}

}  // namespace

Value pow_half(Value x) { return canonical(select(x == -infinity, infinity, ir::sqrt(x) + 0)); }

Value pow(Value x, Value y) {
  if (is_integer(x.dtype())) return integer_power(x, y);
  // These exponents give the same bits in an array as they do when a scalar stands for a simpler operation.
  const auto simple = [&] {
    return canonical(select(y == 2, x * x, select(y == 1, x, select(y == -1, 1 / x, pow_half(x)))));
  };
  return select_rarely((y == 2) | (absolute(y) == 1) | (y == 0.5), simple, general_power(x, y));
}

Value cbrt(Value x) {
  const Value a = absolute(x);
  const double smallest = two_to(fraction_bits(x) - exponent_bias(x));
  return with_special_cases((a > smallest) & (a < infinity), with_sign_of(cube_root(a), x), [&] {
    return select((a > 0) & (a < infinity), with_sign_of(cube_root(a * 0x1p108) * 0x1p-36, x), x);
  });
}

Value hypot(Value x, Value y) {
  // A fused step would be more accurate, but the result must not depend on the order of x and y.
  const Value sum = x * x + y * y;
  const Value is_ordinary = (sum > two_to(fraction_bits(x) - exponent_bias(x))) & (sum < infinity);
  return with_special_cases(is_ordinary, ir::sqrt(sum), [&] {
    const double up = by_precision(x, 0x1p100, 0x1p600);
    const Value factor = select(sum < 1, up, like(x, 1 / up));
    const Value scaled = ir::sqrt(square(x * factor) + square(y * factor)) * rough_reciprocal(factor);
    return select(isinf(x) | isinf(y), infinity, scaled);
  });
}

}  // namespace twinfold::ops
