// Basic indexing, and assignment.
#include <algorithm>

#include "api/arrays.hpp"
#include "api/selection.hpp"
#include "api/transfer.hpp"
#include "eval/placement.hpp"
#include "twinfold/elementwise.hpp"

namespace twinfold {
namespace {

struct Range {
  std::int64_t first, count;
};

Range resolve(const Slice& slice, std::int64_t length) {
  if (slice.step == 0) fail<ValueError>("index: a slice's step cannot be zero");
  const bool ascends = slice.step > 0;
  const std::int64_t lowest = ascends ? 0 : -1, highest = lowest + length;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + length : *given, lowest, highest) : otherwise;
  };
  const std::int64_t first = bound(slice.start, ascends ? lowest : highest);
  const std::int64_t distance = bound(slice.stop, ascends ? highest : lowest) - first;
  if (ascends ? distance <= 0 : distance >= 0) return {0, 0};
  return {first, (distance - (ascends ? 1 : -1)) / slice.step + 1};
}

template <class Kind>
int count_of(std::span<const Index> indices) {
  return static_cast<int>(std::ranges::count_if(
      indices, [](const Index& index) { return std::holds_alternative<Kind>(index.value); }));
}

bool is_same_view(const graph::View& a, const graph::View& b) {
  return a.storage == b.storage && a.layout == b.layout && a.offset == b.offset;
}

void write(const graph::View& target, graph::Input value) {
  if (target.layout->size == 0) return;
  graph::LayoutRef layout = api::result_layout(value.layout, target.layout->dtype);
  engine::record_write(target, {graph::Form::cast, target.device, std::move(layout), {&value, 1}});
}

}  // namespace

Array api::basic_view(const Array& x, std::span<const Index> indices) {
  const int used = count_of<std::int64_t>(indices) + count_of<Slice>(indices);
  if (used > x.ndim())
    fail<IndexError>("index: {} indices are too many for an array of shape {}", used, x.shape());
  if (count_of<Ellipsis>(indices) > 1) fail<IndexError>("index: there can be only one ellipsis");

  Shape shape;
  Dims strides;
  std::int64_t shift = 0;
  int axis = 0;
  const auto add_axis = [&](std::int64_t length, std::int64_t stride) {
    shape.push_back(length);
    strides.push_back(stride);
  };
  const auto keep_axes = [&](int end) {
    for (; axis < end; ++axis) add_axis(x.shape()[axis], x.strides()[axis]);
  };
  for (const Index& index : indices) {
    if (const auto* position = std::get_if<std::int64_t>(&index.value)) {
      const std::int64_t length = x.shape()[axis];
      if (*position < -length || *position >= length)
        fail<IndexError>("index: {} is out of bounds for axis {} with size {}", *position, axis, length);
      shift += (*position < 0 ? *position + length : *position) * x.strides()[axis++];
    } else if (const auto* slice = std::get_if<Slice>(&index.value)) {
      const auto [first, count] = resolve(*slice, x.shape()[axis]);
      add_axis(count, x.strides()[axis] * (count > 1 ? slice->step : 1));
      shift += first * x.strides()[axis++];
    } else if (std::holds_alternative<NewAxis>(index.value)) {
      add_axis(1, 0);
    } else {
      keep_axes(axis + x.ndim() - used);
    }
  }
  keep_axes(x.ndim());
  const graph::Lock lock;
  return api::view_of(x, shape, strides, shift);
}

std::vector<Index> api::along(int axis, Index index) {
  std::vector<Index> indices(axis, Slice{});
  indices.push_back(index);
  return indices;
}

Array api::without_leading_ones(const Array& source, int rank) {
  std::vector<Index> zeros;
  while (source.ndim() - std::ssize(zeros) > rank && source.shape()[std::ssize(zeros)] == 1)
    zeros.emplace_back(0);
  return zeros.empty() ? source : basic_view(source, zeros);
}

Array Array::index(std::span<const Index> indices) const {
  if (api::has_arrays(indices)) return api::read_selection(*this, indices);
  Array selected = api::basic_view(*this, indices);
  const bool is_element = count_of<std::int64_t>(indices) == ndim() && std::ssize(indices) == ndim();
  if (!is_element) return selected;
  Array element = copy(selected);
  element.view().is_scalar = true;
  return element;
}

void Array::assign(std::span<const Index> indices, const Operand& source) const {
  if (is_scalar()) api::check_writable("assign", view());
  if (api::has_arrays(indices)) return api::write_selection(*this, indices, source);
  const Array part = api::basic_view(*this, indices);
  part.assign(source);
}

void detail::check_lasts(const Array& temporary) {
  const graph::View& view = temporary.view();
  const graph::Lock lock;
  if (view.references == 1 && view.storage->references == 1 && !view.storage->is_exposed() && !view.is_scalar)
    fail<TypeError>(
        "assign: the destination is a temporary copy, so the write would be lost; to write through a mask or "
        "an array of indices, use x.assign({{indices}}, source)");
}

void Array::assign(const Operand& source) const&& {
  detail::check_lasts(*this);
  assign(source);
}

void Array::assign(const Operand& source) const& {
  api::check_writable("assign", view());
  if (source.array() == nullptr) {
    const graph::Lock lock;
    write(view(), api::input_of(source.scalar().cast(dtype())));
    return;
  }
  Array from = api::without_leading_ones(*source.array(), ndim());
  if (!api::broadcasts_to("assign", from.shape(), shape()))
    fail<ValueError>("assign: shape {} does not broadcast to {}", source.array()->shape(), shape());
  if (from.device() != device() && !engine::can_mix(from.device(), device()) &&
      !api::is_streamed(from, device()))
    from = api::transfer(from, device());
  const graph::Lock lock;
  // Python's `x[i] += y` ends by assigning a view to itself.
  if (!is_same_view(view(), from.view())) write(view(), from.view().input());
}

}  // namespace twinfold
