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
  std::optional<Dims> byte_strides{};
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

/// Direct access to an array's memory, on its own device, for as long as this guard lives.
/// It first finishes all the pending work that reads or writes the array.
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

}  // namespace twinfold
