// Integer helpers, and the bit patterns of numbers.
#pragma once

#include <bit>
#include <cstdint>

#include "twinfold/dtype.hpp"

namespace twinfold {

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

constexpr std::int64_t round_up(std::int64_t n, std::int64_t step) { return ceil_div(n, step) * step; }

/// The least power of two that is at least `n`.
constexpr std::int64_t ceil_pow2(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

/// The greatest power of two that is at most `n`, and never less than 1.
constexpr std::int64_t floor_pow2(std::int64_t n) {
  return n < 1 ? 1 : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(n)));
}

constexpr int floor_log2(std::int64_t n) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) - 1;
}

/// All the bits of an element set, in the low end of a word.
constexpr std::uint64_t all_bits(DType dtype) {
  return dtype == bool_ ? 1 : ~std::uint64_t{0} >> (64 - 8 * itemsize(dtype));
}

constexpr std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (8 * itemsize(dtype) - 1); }

constexpr std::uint64_t infinity_bits(DType dtype) {
  return dtype == float16 ? 0x7c00 : dtype == float32 ? 0x7f800000 : 0x7ff0000000000000;
}

/// The greatest value of an integer dtype.
constexpr std::uint64_t highest_of(DType dtype) {
  return is_signed(dtype) ? sign_bit(dtype) - 1 : all_bits(dtype);
}

/// The one NaN that arithmetic yields: positive, quiet, with no payload.
constexpr std::uint64_t canonical_nan(DType dtype) {
  return dtype == float16 ? 0x7e00 : dtype == float32 ? 0x7fc00000 : 0x7ff8000000000000;
}

constexpr DType unsigned_like(DType dtype) { return dtype_with(Kind::unsigned_integer, itemsize(dtype)); }
constexpr DType signed_like(DType dtype) { return dtype_with(Kind::signed_integer, itemsize(dtype)); }
/// The unsigned integer that has a float's bits, or the float that has an integer's.
constexpr DType reinterpreted(DType dtype) {
  return is_floating(dtype) ? unsigned_like(dtype) : dtype_with(Kind::floating, itemsize(dtype));
}

}  // namespace twinfold
