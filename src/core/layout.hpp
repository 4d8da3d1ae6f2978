// How elements lie in memory, and NumPy's rules about that.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "twinfold/dims.hpp"
#include "twinfold/dtype.hpp"

namespace twinfold {

/// A half-open range of byte offsets.
struct Extent {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t bytes() const { return end - begin; }
};

struct Layout {
  DType dtype = bool_;
  Shape shape{};
  /// In bytes.
  Dims strides{};
  bool byte_swapped = false;

  int rank() const { return shape.size(); }
  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The most bytes that an array may span. Far beyond any memory, and far enough from 2^63 for index
/// arithmetic.
inline constexpr std::int64_t max_array_bytes = std::int64_t{1} << 56;

/// A negative extent, or a size past the limit, is a ValueError that starts with `operation`.
void check_shape(std::string_view operation, const Shape& shape, DType dtype);

std::int64_t element_count(const Shape& shape);

/// The axes `begin`, ..., `end - 1`.
Dims axis_range(int begin, int end);
/// The entries from axis `first` on.
inline Dims from_axis(const Dims& dims, int first) {
  return Dims(std::span(dims.begin() + first, dims.end()));
}

/// The bytes that a layout touches lie in this range, counted from its first element.
Extent extent_of(const Layout& layout);

/// Dense, with the axes nested as in `order`, the outermost first.
Layout dense_layout(DType dtype, const Shape& shape, const Dims& order);
/// Dense, in C order.
Layout dense_layout(DType dtype, const Shape& shape);
/// Dense, with the axes nested as the operands agree to have them: NumPy's K order.
Layout dense_layout_like(DType dtype, const Shape& shape, std::span<const Layout* const> operands);
/// The same for a concatenation, where NumPy settles in the other direction what the pieces leave open.
Layout joined_layout(DType dtype, const Shape& shape, std::span<const Layout* const> pieces);

bool is_c_contiguous(const Layout& layout);

/// The strides with which `layout` reads as `shape`, to which it must broadcast. Axes of length 1 get 0.
Dims broadcast_strides(const Layout& layout, const Shape& shape);

/// The strides that show the same elements, in C order, as `shape`, if there are any.
std::optional<Dims> reshaped_strides(const Layout& layout, const Shape& shape);

/// False only if every element certainly has bytes of its own.
bool may_overlap_itself(const Layout& layout);

/// False only if the two certainly share no byte. The first element of `b` lies `distance` after that of `a`.
bool may_overlap(const Layout& a, const Layout& b, std::int64_t distance);

}  // namespace twinfold
