// The array: a cheap handle to a view of elements, which may not have been computed yet.
#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "twinfold/device.hpp"
#include "twinfold/dims.hpp"
#include "twinfold/dtype.hpp"
#include "twinfold/index.hpp"
#include "twinfold/scalar.hpp"

namespace twinfold {

namespace graph {
struct View;
}

struct Index;
class Operand;

/// Copying a handle shares the elements, and `=` rebinds it, as with a name in Python.
/// Handles may be used from many threads at once.
class Array {
 public:
  /// Refers to nothing. Using it, or an array that was moved from, is a ValueError.
  Array() = default;
  Array(const Array& other) noexcept;
  Array(Array&& other) noexcept : view_(std::exchange(other.view_, nullptr)) {}
  /// Not for temporaries: `x[0] = y` would write nothing. Use `assign`.
  Array& operator=(Array other) & noexcept {
    std::swap(view_, other.view_);
    return *this;
  }
  ~Array() {
    if (view_ != nullptr) release(view_);
  }

  bool refers_to_nothing() const { return view_ == nullptr; }
  const Shape& shape() const;
  /// In bytes, as in NumPy.
  const Dims& strides() const;
  /// The bytes from one row to the next in what a raw kernel is given for this array.
  std::int64_t pitch() const;
  int ndim() const { return shape().size(); }
  std::int64_t size() const;
  DType dtype() const;
  Device device() const;
  MemoryKind memory() const;
  /// Whether the host can touch its memory: on the CPU, managed or pinned.
  bool is_host_accessible() const;
  bool is_read_only() const;
  /// True for wrapped memory in the other byte order.
  bool is_byte_swapped() const;
  /// True where NumPy would give a scalar: a single element, a full reduction, arithmetic on 0-d arrays.
  /// A scalar is a copy and cannot be written to; `+=` rebinds it.
  bool is_scalar() const;

  /// A view, a scalar if every axis gets an integer, or a copy if any index is an array.
  Array index(std::span<const Index> indices) const;
  Array operator[](std::initializer_list<Index> indices) const;
  Array operator[](const Index& only) const;
  /// A view with the axes reversed.
  Array T() const;

  /// NumPy's `x[...] = source`: broadcasts, converts, allows overlap, and copies between any devices.
  void assign(const Operand& source) const&;
  /// A temporary must be a view of something that lasts. `x[mask]` is a copy, and so a TypeError.
  void assign(const Operand& source) const&&;
  /// NumPy's `x[indices] = source`. All the indices are checked first, and of repeated ones the last wins.
  void assign(std::span<const Index> indices, const Operand& source) const;
  void assign(std::initializer_list<Index> indices, const Operand& source) const;

  /// This array if it is there already, else a copy.
  Array to_device(Device device) const;

  /// The only element. Waits for it.
  Scalar scalar() const;
  template <Element Number>
  Number item() const {
    return scalar().as<Number>();
  }
  /// Writes the elements, converted to `dtype`, to host memory in C order. Waits for them.
  void copy_to_host(void* destination, DType dtype) const;
  template <Element Number>
    requires(!std::is_same_v<Number, bool>)
  std::vector<Number> to_vector() const {
    std::vector<Number> values(static_cast<std::size_t>(size()));
    copy_to_host(values.data(), dtype_of<Number>);
    return values;
  }

  /// For Twinfold's own use. The constructor takes over one reference.
  explicit Array(graph::View* view) noexcept : view_(view) {}
  graph::View& view() const {
    if (view_ == nullptr) refuse_nothing();
    return *view_;
  }

 private:
  [[noreturn]] static void refuse_nothing();
  static void release(graph::View* view) noexcept;

  graph::View* view_ = nullptr;
};

/// One of the things between the brackets. A bool is none: NumPy would take it for a mask.
struct Index {
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Index(Integer position) : value(static_cast<std::int64_t>(position)) {}
  Index(Slice slice) : value(slice) {}
  Index(NewAxis tag) : value(tag) {}
  Index(Ellipsis tag) : value(tag) {}
  /// Integers or a mask.
  Index(Array array) : value(std::move(array)) {}

  std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Array> value;
};

inline Array Array::operator[](std::initializer_list<Index> indices) const { return index(indices); }
inline Array Array::operator[](const Index& only) const { return index({&only, 1}); }
inline void Array::assign(std::initializer_list<Index> indices, const Operand& source) const {
  assign(std::span(indices.begin(), indices.size()), source);
}

namespace detail {
/// A TypeError if nothing could read what is written to this temporary.
void check_lasts(const Array& temporary);
}  // namespace detail

/// An argument that may be an array or a number. Like `std::string_view`, it only refers to the array.
class Operand {
 public:
  Operand(const Array& array) : array_(&array) {}
  Operand(Scalar scalar) : scalar_(scalar) {}
  template <Element T>
  Operand(T value) : scalar_(value) {}

  /// Null for a number.
  const Array* array() const { return array_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const Array* array_ = nullptr;
  Scalar scalar_ = false;
};

}  // namespace twinfold
