#include "core/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "core/fail.hpp"

namespace twinfold {
namespace {

/// The stride of an operand along an axis of the broadcast shape, or 0 if it does not move along it.
std::int64_t stride_along(const Layout& layout, std::int64_t axis, int rank) {
  const std::int64_t own_axis = axis - (rank - layout.rank());
  return own_axis < 0 || layout.shape[own_axis] == 1 ? 0 : layout.strides[own_axis];
}

/// Whether axis `a` belongs inside axis `b`. Unknown if no operand moves along both; in a conflict, no.
std::optional<bool> nests_inside(std::int64_t a, std::int64_t b, int rank,
                                 std::span<const Layout* const> operands) {
  std::optional<bool> verdict;
  for (const Layout* operand : operands) {
    const std::int64_t along_a = std::abs(stride_along(*operand, a, rank));
    const std::int64_t along_b = std::abs(stride_along(*operand, b, rank));
    if (along_a != 0 && along_b != 0) verdict = verdict.value_or(true) && along_a < along_b;
  }
  return verdict;
}

/// Sorts by a relation that is only partial: each axis moves towards the end, up to the last one that it is
/// known to follow, but never past one that it is known to precede.
template <class Follows>
void sink(std::ranges::random_access_range auto order, const Follows& follows) {
  const auto rank = std::ssize(order);
  for (auto from = rank - 2; from >= 0; --from) {
    auto to = from;
    for (auto next = from + 1; next < rank; ++next) {
      const std::optional<bool> verdict = follows(order[from], order[next]);
      if (verdict == false) break;
      if (verdict == true) to = next;
    }
    std::rotate(order.begin() + from, order.begin() + from + 1, order.begin() + to + 1);
  }
}

/// Whether every element of `a`, modulo `period`, keeps clear of every element of `b`.
bool interleave(const Layout& a, const Layout& b, std::int64_t distance, std::int64_t period) {
  const auto within_period = [&](Layout layout) {
    for (std::int64_t& stride : layout.strides)
      if (stride % period == 0) stride = 0;
    return extent_of(layout);
  };
  const Extent first = within_period(a), second = within_period(b);
  const std::int64_t gap = ((distance + second.begin - first.begin) % period + period) % period;
  return gap >= first.bytes() && gap + second.bytes() <= period;
}

}  // namespace

void check_shape(std::string_view operation, const Shape& shape, DType dtype) {
  std::int64_t bytes = itemsize(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("{}: shape {} has a negative extent", operation, shape);
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes) || bytes > max_array_bytes)
      fail<ValueError>("{}: a {} array of shape {} is too big", operation, dtype, shape);
  }
}

std::int64_t element_count(const Shape& shape) {
  return std::ranges::fold_left(shape, std::int64_t{1}, std::multiplies{});
}

Dims axis_range(int begin, int end) {
  Dims axes;
  for (int axis = begin; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Extent extent_of(const Layout& layout) {
  Extent extent{0, itemsize(layout.dtype)};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == 0) return {};
    const std::int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

Layout dense_layout(DType dtype, const Shape& shape, const Dims& order) {
  // With braces, GCC would clear all the spare entries first, which takes a twentieth of a small call.
  Layout layout;
  layout.dtype = dtype;
  layout.shape = layout.strides = shape;
  std::int64_t stride = itemsize(dtype);
  for (int i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
  }
  return layout;
}

Layout dense_layout(DType dtype, const Shape& shape) {
  return dense_layout(dtype, shape, axis_range(0, shape.size()));
}

Layout dense_layout_like(DType dtype, const Shape& shape, std::span<const Layout* const> operands) {
  const int rank = shape.size();
  Dims order = axis_range(0, rank);
  sink(std::span(order.begin(), order.end()),
       [&](std::int64_t moving, std::int64_t next) { return nests_inside(moving, next, rank, operands); });
  return dense_layout(dtype, shape, order);
}

Layout joined_layout(DType dtype, const Shape& shape, std::span<const Layout* const> pieces) {
  const int rank = shape.size();
  Dims order = axis_range(0, rank);
  sink(std::span(order.begin(), order.end()) | std::views::reverse,
       [&](std::int64_t moving, std::int64_t next) { return nests_inside(next, moving, rank, pieces); });
  return dense_layout(dtype, shape, order);
}

bool is_c_contiguous(const Layout& layout) {
  const Layout dense = dense_layout(layout.dtype, layout.shape);
  return element_count(layout.shape) == 0 ||
         broadcast_strides(layout, layout.shape) == broadcast_strides(dense, layout.shape);
}

Dims broadcast_strides(const Layout& layout, const Shape& shape) {
  Dims strides;
  for (int axis = 0; axis < shape.size(); ++axis) strides.push_back(stride_along(layout, axis, shape.size()));
  return strides;
}

std::optional<Dims> reshaped_strides(const Layout& layout, const Shape& shape) {
  if (element_count(shape) == 0) return dense_layout(layout.dtype, shape).strides;
  // From the inside out, each new axis is cut from a run of evenly spaced elements, which old axes extend.
  Dims strides = shape;
  std::int64_t run = 1, stride = itemsize(layout.dtype);
  int old_axis = layout.rank();
  for (int axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      if (layout.shape[--old_axis] == 1) continue;
      if (run == 1) stride = layout.strides[old_axis];
      if (layout.strides[old_axis] != stride * run) return {};
      run *= layout.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

bool may_overlap_itself(const Layout& layout) {
  Dims order = axis_range(0, layout.rank());
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return std::abs(layout.strides[axis]); });
  std::int64_t covered = itemsize(layout.dtype);
  for (const std::int64_t axis : order) {
    if (layout.shape[axis] <= 1) continue;
    if (std::abs(layout.strides[axis]) < covered) return true;
    covered += (layout.shape[axis] - 1) * std::abs(layout.strides[axis]);
  }
  return false;
}

bool may_overlap(const Layout& a, const Layout& b, std::int64_t distance) {
  const Extent first = extent_of(a), second = extent_of(b);
  if (first.end <= distance + second.begin || distance + second.end <= first.begin) return false;
  for (const Layout* layout : {&a, &b})
    for (const std::int64_t stride : layout->strides)
      if (stride != 0 && interleave(a, b, distance, std::abs(stride))) return false;
  return true;
}

}  // namespace twinfold
