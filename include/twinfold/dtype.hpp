// Element types, and NumPy's rules for mixing them.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace twinfold {

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
};

inline constexpr DType bool_ = DType::bool_;
inline constexpr DType int8 = DType::int8, int16 = DType::int16, int32 = DType::int32, int64 = DType::int64;
inline constexpr DType uint8 = DType::uint8, uint16 = DType::uint16, uint32 = DType::uint32,
                       uint64 = DType::uint64;
inline constexpr DType float16 = DType::float16, float32 = DType::float32, float64 = DType::float64;

/// In the order of NumPy's "same kind" rule: a value may be cast in place to its own kind or a later one.
enum class Kind : std::uint8_t { boolean, unsigned_integer, signed_integer, floating };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  Kind kind;
  int itemsize;
};

inline constexpr std::array<DTypeInfo, 12> dtypes{{
    {bool_, "bool", Kind::boolean, 1},
    {int8, "int8", Kind::signed_integer, 1},
    {int16, "int16", Kind::signed_integer, 2},
    {int32, "int32", Kind::signed_integer, 4},
    {int64, "int64", Kind::signed_integer, 8},
    {uint8, "uint8", Kind::unsigned_integer, 1},
    {uint16, "uint16", Kind::unsigned_integer, 2},
    {uint32, "uint32", Kind::unsigned_integer, 4},
    {uint64, "uint64", Kind::unsigned_integer, 8},
    {float16, "float16", Kind::floating, 2},
    {float32, "float32", Kind::floating, 4},
    {float64, "float64", Kind::floating, 8},
}};

constexpr std::string_view name(DType dtype) { return dtypes[static_cast<std::size_t>(dtype)].name; }
constexpr Kind kind(DType dtype) { return dtypes[static_cast<std::size_t>(dtype)].kind; }
constexpr int itemsize(DType dtype) { return dtypes[static_cast<std::size_t>(dtype)].itemsize; }
constexpr bool is_floating(DType dtype) { return kind(dtype) == Kind::floating; }
constexpr bool is_signed(DType dtype) { return kind(dtype) == Kind::signed_integer; }
constexpr bool is_unsigned(DType dtype) { return kind(dtype) == Kind::unsigned_integer; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }

/// The narrowest dtype of a kind with at least `bytes` bytes, or float64 if there is none.
constexpr DType dtype_with(Kind of_kind, int bytes) {
  for (const DTypeInfo& info : dtypes)
    if (info.kind == of_kind && info.itemsize >= bytes) return info.dtype;
  return float64;
}

/// The dtype in which NumPy combines arrays of two dtypes.
constexpr DType promote_types(DType a, DType b) {
  if (kind(a) > kind(b)) return promote_types(b, a);
  if (kind(a) == kind(b)) return itemsize(a) > itemsize(b) ? a : b;
  if (a == bool_ || itemsize(b) > itemsize(a)) return b;
  return dtype_with(kind(b), 2 * itemsize(a));
}

/// A C++ type that an array's elements can have. Of the 16-bit floats, that is not `std::bfloat16_t`.
template <class T>
concept Element = std::is_arithmetic_v<T> && sizeof(T) <= 8 &&
                  !(std::is_floating_point_v<T> && std::numeric_limits<T>::digits < 11);

template <Element T>
inline constexpr DType dtype_of = dtype_with(std::is_same_v<std::remove_cv_t<T>, bool> ? Kind::boolean
                                             : std::is_floating_point_v<T>             ? Kind::floating
                                             : std::is_signed_v<T> ? Kind::signed_integer
                                                                   : Kind::unsigned_integer,
                                             sizeof(T));

}  // namespace twinfold
