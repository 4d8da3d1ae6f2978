#include "twinfold/manipulation.hpp"

#include <algorithm>

#include "api/arrays.hpp"

namespace twinfold {
namespace {

Array rearranged(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift = 0) {
  const graph::Lock lock;
  return api::view_of(x, shape, strides, shift);
}

/// The view with these of the axes, in this order.
Array pick_axes(const Array& x, const Dims& axes) {
  Shape shape;
  Dims strides;
  for (const std::int64_t axis : axes) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  return rearranged(x, shape, strides);
}

Array copy_in_c_order(const Array& x) {
  const graph::Lock lock;
  std::array inputs{x.view().input()};
  return api::compute(
      {graph::Form::cast, x.device(), graph::share(dense_layout(x.dtype(), x.shape())), inputs});
}

Shape resolve_unknown_extent(const Array& x, const Shape& given) {
  Shape shape = given;
  std::int64_t* unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  check_shape("reshape", shape, x.dtype());
  const std::int64_t known = element_count(shape);
  if (unknown != shape.end() && known != 0) *unknown = x.size() / known;
  if (element_count(shape) != x.size() || (unknown != shape.end() && known == 0))
    fail<ValueError>("reshape: an array of shape {} cannot become {}", x.shape(), given);
  return shape;
}

}  // namespace

Array reshape(const Array& x, const Shape& shape, std::optional<bool> copy) {
  const Shape resolved = resolve_unknown_extent(x, shape);
  if (copy != true) {
    if (const std::optional<Dims> strides = reshaped_strides(*x.view().layout, resolved))
      return rearranged(x, resolved, *strides);
    if (copy == false)
      fail<ValueError>("reshape: shape {} with strides {} cannot become {} without a copy", x.shape(),
                       x.strides(), shape);
  }
  return rearranged(copy_in_c_order(x), resolved, dense_layout(x.dtype(), resolved).strides);
}

Array permute_dims(const Array& x, const Dims& axes) {
  if (axes.size() != x.ndim())
    fail<ValueError>("permute_dims: axes {} do not match shape {}", axes, x.shape());
  return pick_axes(x, api::normalize_axes("permute_dims", axes, x.ndim()));
}

Array Array::T() const {
  Dims axes = axis_range(0, ndim());
  std::ranges::reverse(axes);
  return is_scalar() ? *this : pick_axes(*this, axes);
}

Array moveaxis(const Array& x, const Dims& source, const Dims& destination) {
  if (source.size() != destination.size())
    fail<ValueError>("moveaxis: {} and {} differ in length", source, destination);
  const Dims from = api::normalize_axes("moveaxis", source, x.ndim()),
             to = api::normalize_axes("moveaxis", destination, x.ndim());
  Dims axes = Dims::filled(x.ndim(), -1);
  for (int i = 0; i < from.size(); ++i) axes[to[i]] = from[i];
  for (int axis = 0; axis < x.ndim(); ++axis)
    if (!std::ranges::contains(from, axis)) *std::ranges::find(axes, -1) = axis;
  return pick_axes(x, axes);
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) fail<ValueError>("matrix_transpose: shape {} has fewer than two axes", x.shape());
  return moveaxis(x, -1, -2);
}

Array expand_dims(const Array& x, const Dims& axes) {
  Dims positions = api::normalize_axes("expand_dims", axes, x.ndim() + axes.size());
  std::ranges::sort(positions);
  Shape shape = x.shape();
  for (const std::int64_t position : positions) shape.insert(static_cast<int>(position), 1);
  return reshape(x, shape);
}

Array squeeze(const Array& x, const OptionalDims& axes) {
  const Dims named = api::normalize_axes("squeeze", axes.value_or(Dims{}), x.ndim());
  Dims kept;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool is_dropped = axes ? std::ranges::contains(named, axis) : x.shape()[axis] == 1;
    if (is_dropped && x.shape()[axis] != 1)
      fail<ValueError>("squeeze: axis {} of shape {} is not of length 1", axis, x.shape());
    if (!is_dropped) kept.push_back(axis);
  }
  return pick_axes(x, kept);
}

Array flip(const Array& x, const OptionalDims& axes) {
  std::vector<Index> slices(static_cast<std::size_t>(x.ndim()), Slice{});
  for (const std::int64_t axis :
       api::normalize_axes("flip", axes.value_or(axis_range(0, x.ndim())), x.ndim()))
    slices[static_cast<std::size_t>(axis)] = Slice{.step = -1};
  return x.index(slices);
}

Array broadcast_to(const Array& x, const Shape& shape) {
  check_shape("broadcast_to", shape, x.dtype());
  if (!api::broadcasts_to("broadcast_to", x.shape(), shape))
    fail<ValueError>("broadcast_to: shape {} does not broadcast to {}", x.shape(), shape);
  Array result = rearranged(x, shape, broadcast_strides(*x.view().layout, shape));
  result.view().is_read_only = true;
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) { return api::broadcast("broadcast_shapes", a, b); }

std::vector<Array> broadcast_arrays(std::vector<Array> arrays) {
  Shape shape;
  for (const Array& x : arrays) shape = api::broadcast("broadcast_arrays", shape, x.shape());
  for (Array& x : arrays)
    if (x.shape() != shape) x = broadcast_to(x, shape);
  return arrays;
}

Array ascontiguousarray(const Array& x) { return is_c_contiguous(*x.view().layout) ? x : copy_in_c_order(x); }

}  // namespace twinfold
