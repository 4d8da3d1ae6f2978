// The order in which the sorting kernels put elements.
#pragma once

#include "core/bits.hpp"
#include "ir/builder.hpp"

namespace twinfold::kernel {

/// An unsigned key of 32 or 64 bits, given the bits of a `dtype`. Keys compare as the numbers do, with -0
/// equal to +0 and every NaN last. An int64 `flip` of -1 reverses the order of the numbers, and one of 0
/// keeps it.
inline ir::Value sort_key(ir::Value bits, DType dtype, ir::Value flip) {
  const DType wide = itemsize(dtype) == 8 ? uint64 : uint32;
  const std::uint64_t sign = sign_bit(dtype);
  ir::Value key = convert(bits, wide);
  if (dtype == bool_) {
    key = minimum(key, 1);
  } else if (is_floating(dtype)) {
    const ir::Value magnitude = key & (sign - 1);
    const ir::Value nan = select(flip != 0, 1, bits.builder().constant(wide, sign | (sign - 1)));
    key = select(magnitude > infinity_bits(dtype), nan,
                 select(key >= sign, sign - magnitude, sign + magnitude));
  } else if (is_signed(dtype)) {
    key = key ^ sign;
  }
  return key ^ convert(flip, wide);
}

/// The inverse, from a key's low bits. It gives +0 for either zero, and one NaN for all.
inline ir::Value bits_of_sort_key(ir::Value key, DType dtype, ir::Value flip) {
  const std::uint64_t sign = sign_bit(dtype);
  key = convert(key, unsigned_like(dtype)) ^ convert(flip, unsigned_like(dtype));
  if (is_floating(dtype)) return select(key >= sign, key - sign, (sign - key) | sign);
  return is_signed(dtype) ? key ^ sign : key;
}

}  // namespace twinfold::kernel
