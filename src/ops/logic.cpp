// Comparisons, tests of a number's class, logic, bit operations and selection.
#include <cmath>

#include "core/bits.hpp"
#include "ops/formulas.hpp"

namespace twinfold::ops {
namespace {

int width(Value x) { return 8 * itemsize(x.dtype()); }

/// A negative count becomes one that is too large, as it does in NumPy.
Value as_count(Value y) { return bitcast(y, unsigned_like(y.dtype())); }

}  // namespace

Value equal(Value x, Value y) { return x == y; }
Value not_equal(Value x, Value y) { return x != y; }
Value less(Value x, Value y) { return x.dtype() == bool_ ? ~x & y : x < y; }
Value less_equal(Value x, Value y) { return x.dtype() == bool_ ? ~x | y : x <= y; }
Value greater(Value x, Value y) { return less(y, x); }
Value greater_equal(Value x, Value y) { return less_equal(y, x); }

Value isnan(Value x) { return not_equal(x, x); }
Value isinf(Value x) { return is_floating(x.dtype()) ? absolute(x) == HUGE_VAL : like(x, bool_, false); }
Value isfinite(Value x) { return is_floating(x.dtype()) ? absolute(x) < HUGE_VAL : like(x, bool_, true); }

Value signbit(Value x) {
  if (is_floating(x.dtype())) return bitcast(x, signed_like(x.dtype())) < 0;
  return is_signed(x.dtype()) ? x < 0 : like(x, bool_, false);
}

Value logical_and(Value x, Value y) { return x & y; }
Value logical_or(Value x, Value y) { return x | y; }
Value logical_xor(Value x, Value y) { return x ^ y; }
Value logical_not(Value x) { return ~x; }

Value bitwise_and(Value x, Value y) { return x & y; }
Value bitwise_or(Value x, Value y) { return x | y; }
Value bitwise_xor(Value x, Value y) { return x ^ y; }
Value bitwise_invert(Value x) { return ~x; }

Value bitwise_left_shift(Value x, Value y) { return select(as_count(y) < width(x), x << y, 0); }

Value bitwise_right_shift(Value x, Value y) {
  if (is_unsigned(x.dtype())) return select(y < width(x), x >> y, 0);
  return x >> bitcast(ir::minimum(as_count(y), width(x) - 1), x.dtype());
}

Value where(Value x, Value y, Value z) { return select(x, y, z); }

}  // namespace twinfold::ops
