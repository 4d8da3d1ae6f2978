#include "plan/access.hpp"

#include <algorithm>
#include <utility>

namespace twinfold::plan {
namespace {

/// A domain's axis, as seen in the step's result and in one of its operands.
struct Axis {
  std::int64_t extent, result_stride, operand_stride;
};

/// A domain with the fewest axes, each going upwards through the result, the outermost first.
struct Grid {
  std::vector<Axis> axes;
  std::int64_t result_offset, operand_offset;

  Grid(const Domain& domain, const Access& operand)
      : result_offset(domain.result.offset), operand_offset(operand.offset) {
    for (int i = 0; i < domain.shape.size(); ++i) {
      Axis axis{domain.shape[i], domain.result.strides[i], operand.strides[i]};
      if (axis.extent == 1) continue;
      if (axis.result_stride < 0) {
        result_offset += (axis.extent - 1) * std::exchange(axis.result_stride, -axis.result_stride);
        operand_offset += (axis.extent - 1) * std::exchange(axis.operand_stride, -axis.operand_stride);
      }
      axes.push_back(axis);
    }
    std::ranges::sort(axes, std::greater{}, &Axis::result_stride);
    for (std::size_t i = axes.size(); i-- > 1;) {
      const Axis inner = axes[i];
      Axis& outer = axes[i - 1];
      if (outer.result_stride != inner.extent * inner.result_stride ||
          outer.operand_stride != inner.extent * inner.operand_stride)
        continue;
      outer = {outer.extent * inner.extent, inner.result_stride, inner.operand_stride};
      axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  /// The indices of the result's element at a byte offset. They may be out of range.
  std::optional<Dims> locate(std::int64_t offset) const {
    Dims indices;
    offset -= result_offset;
    for (const Axis& axis : axes) {
      indices.push_back(offset / axis.result_stride);
      offset %= axis.result_stride;
    }
    return offset == 0 ? std::optional(indices) : std::nullopt;
  }
};

}  // namespace

Access access_of(const Edge& edge, const Shape& shape) {
  return {edge.offset, broadcast_strides(*edge.layout, shape)};
}

Domain domain_of(const Problem& problem, int step) {
  const Step& own = problem.steps[step];
  const bool is_shaped_by_input = own.form == graph::Form::update || own.form == graph::Form::reduce;
  const Shape& shape = is_shaped_by_input ? problem.edges_of(step)[0].layout->shape : own.layout->shape;
  return {shape,
          access_of(own.form == graph::Form::update ? problem.edges_of(step)[0] : Edge{own.layout}, shape)};
}

std::optional<Access> compose(const Shape& shape, const Access& view, const Domain& domain,
                              const Edge& operand) {
  if (view == domain.result && shape == domain.shape) return access_of(operand, shape);
  const Grid grid(domain, access_of(operand, domain.shape));
  const std::optional<Dims> start = grid.locate(view.offset);
  if (!start) return {};

  // One step along each of the loop's axes gives the map. It holds if no index leaves its range under it.
  Access composed{grid.operand_offset, Dims::filled(shape.size(), 0)};
  Dims lowest = *start, highest = *start;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Dims> next = grid.locate(view.offset + view.strides[axis]);
    if (!next) return {};
    for (int i = 0; i < next->size(); ++i) {
      const std::int64_t move = (*next)[i] - (*start)[i];
      (move < 0 ? lowest : highest)[i] += move * (shape[axis] - 1);
      composed.strides[axis] += move * grid.axes[i].operand_stride;
    }
  }
  for (int i = 0; i < start->size(); ++i) {
    if (lowest[i] < 0 || highest[i] >= grid.axes[i].extent) return {};
    composed.offset += (*start)[i] * grid.axes[i].operand_stride;
  }
  return composed;
}

}  // namespace twinfold::plan
