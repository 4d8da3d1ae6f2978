#include "twinfold/scalar.hpp"

#include <algorithm>
#include <cmath>

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"

namespace twinfold {
namespace {

std::int64_t sign_extend(std::uint64_t bits, DType dtype) {
  return static_cast<std::int64_t>((bits ^ sign_bit(dtype)) - sign_bit(dtype));
}

double float_value(std::uint64_t bits, DType dtype) {
  if (dtype == float16) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
  return dtype == float32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                          : std::bit_cast<double>(bits);
}

std::uint64_t saturate(double value, DType dtype) {
  const std::uint64_t highest = highest_of(dtype);
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(highest)) return highest;
  if (is_unsigned(dtype)) return value <= 0 ? 0 : static_cast<std::uint64_t>(value);
  const double lowest = -static_cast<double>(sign_bit(dtype));
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(value, lowest)));
}

template <class Number>
std::uint64_t convert(Number value, DType dtype) {
  if (dtype == bool_) return value != 0;
  if constexpr (std::is_floating_point_v<Number>) {
    if (is_integer(dtype)) return saturate(value, dtype);
    if (std::isnan(value)) return canonical_nan(dtype);
  }
  if (dtype == float64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  if (dtype == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == float16)
    return std::bit_cast<std::uint16_t>(static_cast<_Float16>(static_cast<double>(value)));
  return static_cast<std::uint64_t>(value);
}

}  // namespace

Scalar Scalar::from_bits(DType dtype, std::uint64_t bits) {
  Scalar scalar = false;
  scalar.bits_ = dtype == bool_ ? (bits & 0xff) != 0 : bits & all_bits(dtype);
  scalar.dtype_ = dtype;
  scalar.weak_ = false;
  return scalar;
}

Scalar Scalar::huge_integer(double nearest) {
  Scalar scalar = nearest;
  scalar.huge_ = true;
  return scalar;
}

bool Scalar::fits(DType dtype) const {
  if (!is_integer(dtype)) return true;
  if (!is_integer(dtype_)) return !huge_;
  if (is_signed(dtype_) && sign_extend(bits_, dtype_) < 0)
    return is_signed(dtype) && static_cast<std::uint64_t>(~sign_extend(bits_, dtype_)) < sign_bit(dtype);
  return bits_ <= highest_of(dtype);
}

Scalar Scalar::cast(DType dtype) const {
  if (dtype == dtype_) return from_bits(dtype, bits_);
  if (weak_ && !fits(dtype))
    fail<OverflowError>("the integer {} is out of bounds for {}", to_string(*this), dtype);
  const DefaultFloatMode mode;
  if (is_floating(dtype_)) return from_bits(dtype, convert(float_value(bits_, dtype_), dtype));
  // NumPy takes a Python integer to a narrow float by way of a double.
  if (weak_ && dtype == float32) return cast(float64).cast(dtype);
  if (is_signed(dtype_)) return from_bits(dtype, convert(sign_extend(bits_, dtype_), dtype));
  return from_bits(dtype, convert(bits_, dtype));
}

std::string to_string(const Scalar& scalar) {
  if (scalar.dtype() == bool_) return scalar.bits() != 0 ? "True" : "False";
  if (is_floating(scalar.dtype())) return std::format("{}", scalar.as<double>());
  return is_signed(scalar.dtype()) ? std::to_string(scalar.as<std::int64_t>())
                                   : std::to_string(scalar.bits());
}

}  // namespace twinfold
