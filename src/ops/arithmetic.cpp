// Basic arithmetic, signs, extremes and rounding.
#include <numbers>

#include "core/bits.hpp"
#include "ops/formulas.hpp"
#include "ops/operations.hpp"

namespace twinfold::ops {
namespace {

Value half_bits(Value x) { return bitcast(x, uint16); }

}  // namespace

Value add(Value x, Value y) { return x.dtype() == bool_ ? x | y : x + y; }
Value subtract(Value x, Value y) { return x - y; }
Value multiply(Value x, Value y) { return x.dtype() == bool_ ? x & y : x * y; }
Value square(Value x) { return x * x; }
Value sqrt(Value x) { return ir::sqrt(x); }

Value fma(Value x, Value y, Value z) {
  if (is_integer(x.dtype())) return x * y + z;
  if (x.dtype() != float16) return ir::fma(x, y, z);
  // Float64 rounds this only when the product is too small to bring z near a tie.
  return cast(ir::fma(cast(x, float64), cast(y, float64), cast(z, float64)), float16);
}

// As in NumPy, the ratio itself is worked out in the operand's precision.
Value deg2rad(Value x) {
  return x * (x.dtype() == float32 ? std::numbers::pi_v<float> / 180 : std::numbers::pi / 180);
}

Value rad2deg(Value x) {
  return x * (x.dtype() == float32 ? 180 / std::numbers::pi_v<float> : 180 / std::numbers::pi);
}

Value positive(Value x) { return x; }

Value negative(Value x) {
  return x.dtype() == float16 ? bitcast(half_bits(x) ^ sign_bit(float16), float16) : -x;
}

Value fabs(Value x) {
  return x.dtype() == float16 ? bitcast(half_bits(x) & ~sign_bit(float16), float16) : absolute(x);
}

Value abs(Value x) {
  if (is_floating(x.dtype())) return fabs(x);
  return is_signed(x.dtype()) ? ir::maximum(x, -x) : x;
}

Value copysign(Value x, Value y) {
  if (x.dtype() != float16) return ir::copysign(x, y);
  return bitcast(half_bits(fabs(x)) | (half_bits(y) & sign_bit(float16)), float16);
}

Value sign(Value x) {
  if (is_unsigned(x.dtype())) return ir::minimum(x, 1);
  if (is_signed(x.dtype())) return ir::maximum(ir::minimum(x, 1), -1);
  // Adding zero turns -0 into +0, and leaves NaN.
  return select(x > 0, 1, select(x < 0, -1, x)) + 0;
}

Value minimum(Value x, Value y) { return x.dtype() == bool_ ? x & y : ir::minimum(x, y); }
Value maximum(Value x, Value y) { return x.dtype() == bool_ ? x | y : ir::maximum(x, y); }

Value fmin(Value x, Value y) {
  if (!is_floating(x.dtype())) return minimum(x, y);
  return minimum(select(isnan(x), y, x), select(isnan(y), x, y));
}

Value fmax(Value x, Value y) {
  if (!is_floating(x.dtype())) return maximum(x, y);
  return maximum(select(isnan(x), y, x), select(isnan(y), x, y));
}

Value floor(Value x) { return is_floating(x.dtype()) ? ir::floor(x) : x; }
Value ceil(Value x) { return is_floating(x.dtype()) ? ir::ceil(x) : x; }
Value trunc(Value x) { return is_floating(x.dtype()) ? ir::trunc(x) : x; }
Value round(Value x) { return is_floating(x.dtype()) ? ir::rint(x) : x; }
Value rint(Value x) { return ir::rint(x); }

Value nextafter(Value x, Value y) {
  const DType dtype = x.dtype(), word = unsigned_like(dtype);
  const Value from = dtype == float16 ? convert(x, float32) : x, to = cast(y, from.dtype());
  // Floats of one sign are in the order of their bits. A step from zero takes the sign of y.
  const Value bits = bitcast(x, word), target = bitcast(y, word);
  const Value neighbour = select((from < to) == (from > 0), bits + 1, bits - 1);
  const Value stepped = select(from == 0, (target & sign_bit(dtype)) | 1, neighbour);
  return bitcast(select(isnan(from) | isnan(to), canonical_nan(dtype), select(from == to, target, stepped)),
                 dtype);
}

}  // namespace twinfold::ops
