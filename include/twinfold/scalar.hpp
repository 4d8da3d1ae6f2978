// A single number on the host, as an operand or as a result.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "twinfold/dtype.hpp"

namespace twinfold {

/// A C++ or Python number is weak (NEP 50): it takes the dtype of the array that it meets.
/// An element of an array, or a NumPy scalar, is strong and keeps its own.
class Scalar {
 public:
  template <Element T>
  Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      dtype_ = float64;
      bits_ = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {
      bits_ = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      const bool beyond_int64 = std::is_unsigned_v<T> && bits_ >> 63 != 0;
      dtype_ = std::is_same_v<T, bool> ? bool_ : beyond_int64 ? uint64 : int64;
    }
  }
  /// A strong scalar, from its bits in the low end of a word.
  static Scalar from_bits(DType dtype, std::uint64_t bits);
  /// A weak integer too large for 64 bits, given as the nearest double.
  static Scalar huge_integer(double nearest);

  /// For a weak scalar, the dtype that holds it: bool, int64, uint64 or float64.
  DType dtype() const { return dtype_; }
  std::uint64_t bits() const { return bits_; }
  bool is_weak() const { return weak_; }
  bool is_huge_integer() const { return huge_; }

  /// False for an integer that the integer `dtype` cannot hold.
  bool fits(DType dtype) const;
  /// Converts as `astype` does, to a strong scalar. A weak integer that does not fit is an OverflowError.
  Scalar cast(DType dtype) const;

  /// Converts as `astype` does.
  template <Element T>
  T as() const {
    const std::uint64_t bits = from_bits(dtype_, bits_).cast(dtype_of<T>).bits_;
    if constexpr (std::is_floating_point_v<T>) {
      using Narrow = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>;
      return std::bit_cast<T>(static_cast<std::conditional_t<sizeof(T) == 8, std::uint64_t, Narrow>>(bits));
    } else {
      return static_cast<T>(bits);
    }
  }

 private:
  std::uint64_t bits_;
  DType dtype_;
  bool weak_ = true;
  bool huge_ = false;
};

std::string to_string(const Scalar& scalar);

}  // namespace twinfold
