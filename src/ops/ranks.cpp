// Unsigned keys that order values as `min` and `max` do: -0 below +0, and every NaN the winner.
#include "core/bits.hpp"
#include "ops/formulas.hpp"

namespace twinfold::ops {
namespace {

Value ascending_key(Value x) {
  const DType key = unsigned_like(x.dtype());
  if (x.dtype() == bool_) return convert(x, key);
  const Value bits = bitcast(x, key);
  if (is_integer(x.dtype())) return is_signed(x.dtype()) ? bits ^ sign_bit(key) : bits;
  const Value sign_everywhere = bitcast(bitcast(x, signed_like(key)) >> (8 * itemsize(key) - 1), key);
  return bits ^ (sign_everywhere | sign_bit(key));
}

Value with_nan_greatest(Value x, Value key) {
  if (!is_floating(x.dtype())) return key;
  const Value wide = x.dtype() == float16 ? convert(x, float32) : x;
  return select(wide != wide, all_bits(key.dtype()), key);
}

}  // namespace

Value rank_upwards(Value x) { return with_nan_greatest(x, ascending_key(x)); }
Value rank_downwards(Value x) { return with_nan_greatest(x, ~ascending_key(x)); }

}  // namespace twinfold::ops
