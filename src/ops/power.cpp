// Powers and roots.
#include "core/fail.hpp"
#include "ops/floats.hpp"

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

}  // namespace

Value pow_half(Value x) { return canonical(select(x == -infinity, infinity, ir::sqrt(x) + 0)); }

Value pow(Value x, Value y) {
  expect(is_integer(x.dtype()), "integer operands");
  return integer_power(x, y);
}

}  // namespace twinfold::ops
