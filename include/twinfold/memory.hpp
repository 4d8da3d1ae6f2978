// Sharing memory without a copy: wrapping the caller's, and exporting Twinfold's.
// While others can touch an array's memory, each operation reads and writes it before returning.
#pragma once

#include <memory>
#include <optional>
#include <ranges>

#include "twinfold/array.hpp"

namespace twinfold {

struct ViewOptions {
  /// By default the elements are dense and in C order.
  OptionalDims byte_strides{};
  Device device = cpu;
  bool read_only = false;
  bool byte_swapped = false;
  /// Kept until the last array over this memory has gone. Without it, the memory must outlive them.
  std::shared_ptr<const void> owner{};
};

/// An array over the caller's memory, in constant time. `first` is the element at index (0, ..., 0).
Array view(void* first, DType dtype, const Shape& shape, ViewOptions options = {});

template <Element T>
Array view(T* first, const Shape& shape, ViewOptions options = {}) {
  options.read_only = options.read_only || std::is_const_v<T>;
  return view(const_cast<std::remove_const_t<T>*>(first), dtype_of<T>, shape, std::move(options));
}

template <std::ranges::contiguous_range Range>
  requires std::ranges::borrowed_range<Range>
Array view(Range&& range) {
  return view(std::ranges::data(range), std::ranges::size(range));
}

/// Direct access to an array's memory for as long as this guard lives: on its own device, and on the host too
/// if it is managed or pinned. It first finishes all the pending work that reads or writes the array.
class Export {
 public:
  explicit Export(Array array);
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export();

  const Array& array() const { return array_; }
  /// The element at index (0, ..., 0). The others follow from `array().strides()`.
  void* data() const { return data_; }

 private:
  Array array_;
  void* data_;
};

namespace detail {
void check_host_access(const Array& array, DType dtype, bool writes);
/// The GPU that holds some CUDA memory. A DeviceError if that belongs to a context other than the primary
/// one.
Device gpu_of(std::uintptr_t address);
}  // namespace detail

/// Typed access to the elements of an array that the host can touch.
template <Element T>
class HostAccess {
 public:
  explicit HostAccess(const Array& array) : access_(checked(array)) {}

  T* data() const { return static_cast<T*>(access_.data()); }
  /// Takes an index for each axis, and checks none.
  T& operator()(std::integral auto... indices) const {
    const std::int64_t* stride = strides_.begin();
    auto* place = static_cast<std::byte*>(access_.data());
    ((place += static_cast<std::int64_t>(indices) * *stride++), ...);
    return *reinterpret_cast<T*>(place);
  }

 private:
  static Array checked(const Array& array) {
    detail::check_host_access(array, dtype_of<T>, !std::is_const_v<T>);
    return array;
  }

  Export access_;
  Dims strides_ = access_.array().strides();
};

/// Fits Twinfold between the launches of a CUDA program. While it lives, this thread's work on the device
/// goes on the stream, and neither work on wrapped device memory nor an `Export` of Twinfold's waits for the
/// GPU.
class StreamScope {
 public:
  /// `stream` is a `cudaStream_t` or a `CUstream` of the device's primary context.
  explicit StreamScope(void* stream, Device device = Device::cuda());
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  void* outer_stream_;
  Device outer_device_;
};

}  // namespace twinfold
