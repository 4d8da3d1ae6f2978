// Conversions between dtypes.
#include <cmath>

#include "core/bits.hpp"
#include "ops/formulas.hpp"
#include "ops/operations.hpp"

namespace twinfold::ops {
namespace {

Value saturate(Value x, DType dtype) {
  const int value_bits = 8 * itemsize(dtype) - (is_signed(dtype) ? 1 : 0);
  const double limit = std::ldexp(1, value_bits);

  const Value capped = select(x >= limit, highest_of(dtype), convert(x, dtype));
  if (is_unsigned(dtype)) return select(x > 0, capped, 0);
  return select(x > -limit, capped, select(isnan(x), 0, like(capped, sign_bit(dtype))));
}

/// Truncates to float32 and sets the last bit if anything was lost, so that rounding the result to float16
/// is the same as rounding x.
Value round_to_odd(Value x) {
  const Value nearest = convert(x, float32), widened = convert(nearest, float64);
  const Value truncated = bitcast(nearest, uint32) - convert(absolute(widened) > absolute(x), uint32);
  return bitcast(truncated | convert(widened != x, uint32), float32);
}

}  // namespace

Value reinterpret(Value x) { return bitcast(x, reinterpreted(x.dtype())); }

Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == float16) return cast(convert(x, float32), dtype);
  if (dtype == bool_) return x != 0;
  // An integer that float32 has to round overflows float16 either way.
  if (dtype == float16) return convert(x.dtype() == float64 ? round_to_odd(x) : convert(x, float32), float16);
  return is_floating(x.dtype()) && is_integer(dtype) ? saturate(x, dtype) : convert(x, dtype);
}

}  // namespace twinfold::ops
