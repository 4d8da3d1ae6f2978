// New arrays. Those that a formula fills, in ordinary memory, take none of it until they must be stored.
#pragma once

#include <optional>

#include "twinfold/array.hpp"

namespace twinfold {

/// Unless a function says otherwise, the defaults are float64 and `default_device()`.
struct CreationOptions {
  std::optional<DType> dtype{};
  std::optional<Device> device{};
};

struct AllocationOptions {
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  MemoryKind memory = MemoryKind::ordinary;
};

/// The elements are unspecified.
Array empty(const Shape& shape, const AllocationOptions& options = {});
Array zeros(const Shape& shape, const AllocationOptions& options = {});
Array ones(const Shape& shape, const AllocationOptions& options = {});
/// The dtype defaults to that of `value`.
Array full(const Shape& shape, Scalar value, const AllocationOptions& options = {});

/// These take their shape, order in memory and defaults from `x`.
Array empty_like(const Array& x, const CreationOptions& options = {});
Array zeros_like(const Array& x, const CreationOptions& options = {});
Array ones_like(const Array& x, const CreationOptions& options = {});
Array full_like(const Array& x, Scalar value, const CreationOptions& options = {});

/// The dtype defaults to int64 if all the arguments are integers.
Array arange(Scalar start, Scalar stop, Scalar step = 1, const CreationOptions& options = {});
inline Array arange(Scalar stop, const CreationOptions& options = {}) { return arange(0, stop, 1, options); }

struct LinspaceOptions {
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  bool endpoint = true;
};
/// The dtype defaults to float64, unless an end is an element of a narrower float array.
Array linspace(Scalar start, Scalar stop, std::int64_t count, const LinspaceOptions& options = {});

/// Ones on a diagonal, which is above the main one for a positive `diagonal`.
Array eye(std::int64_t rows, std::int64_t columns, std::int64_t diagonal = 0,
          const CreationOptions& options = {});

struct ConversionOptions {
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// True always copies, and false makes a copy a ValueError. By default it copies only if it must.
  std::optional<bool> copy{};
};
/// `x` with another dtype or on another device. The defaults are those of `x`.
Array asarray(const Array& x, const ConversionOptions& options = {});

/// A copy of elements in host memory, in C order. The dtype defaults to theirs.
Array asarray(const void* elements, DType dtype, const Shape& shape, const CreationOptions& options = {});
template <Element T>
Array asarray(std::initializer_list<T> elements, const CreationOptions& options = {}) {
  return asarray(elements.begin(), dtype_of<T>, elements.size(), options);
}

}  // namespace twinfold
