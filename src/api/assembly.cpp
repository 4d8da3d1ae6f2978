#include "api/arrays.hpp"
#include "api/gather.hpp"
#include "api/selection.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using api::along;

/// Each element `inner[i]` times in a row along axis i, and all of that `outer[i]` times.
Array stretch(std::string_view name, const Array& x, const Dims& outer, const Dims& inner) {
  Shape source, spread, shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::array extents{outer[axis], x.shape()[axis], inner[axis]};
    if (std::ranges::min(extents) < 0)
      fail<ValueError>("{}: the count {} is negative", name, std::ranges::min(extents));
    for (int i = 0; i < 3; ++i) {
      if (extents[i] == 1) continue;
      source.push_back(i == 1 ? extents[i] : 1);
      spread.push_back(extents[i]);
    }
    check_shape(name, spread, x.dtype());
    shape.push_back(extents[0] * extents[1] * extents[2]);
  }
  return reshape(broadcast_to(reshape(x, source), spread), shape, /*copy=*/true);
}

Array triangle(std::string_view name, const Array& x, Operation keeps, std::int64_t diagonal) {
  if (x.ndim() == 0) fail<ValueError>("{}: a 0-d array has no diagonals", name);
  const std::int64_t columns = x.shape().back(), rows = x.shape()[std::max(x.ndim() - 2, 0)];
  const Array distance =
      api::positions_along(1, 2, columns, x.device()) - api::positions_along(0, 2, rows, x.device());
  return where(twinfold::apply(keeps, std::array<Operand, 2>{distance, diagonal}), x, false);
}

}  // namespace

std::vector<Array> unstack(const Array& x, std::int64_t axis) {
  const Array along_first = moveaxis(x, api::normalize_axis("unstack", axis, x.ndim()), 0);
  std::vector<Array> pieces;
  pieces.reserve(along_first.shape()[0]);
  for (std::int64_t i = 0; i < along_first.shape()[0]; ++i) pieces.push_back(along_first[i]);
  return pieces;
}

Array repeat(const Array& x, const Operand& counts, std::optional<std::int64_t> given_axis) {
  const Array source = given_axis && x.ndim() > 0 ? x : reshape(x, -1);
  const int axis = api::normalize_axis("repeat", given_axis.value_or(0), source.ndim());
  const Array* each = counts.array();
  if (const DType dtype = each != nullptr ? each->dtype() : counts.scalar().dtype(); is_floating(dtype))
    fail<TypeError>("repeat: the counts must be integers, not {}", dtype);
  if (each == nullptr || (each->size() == 1 && each->ndim() <= 1)) {
    const Dims ones = Dims::filled(source.ndim(), 1);
    Dims inner = ones;
    inner[axis] = (each != nullptr ? each->scalar() : counts.scalar()).as<std::int64_t>();
    return stretch("repeat", source, ones, inner);
  }
  if (each->shape() != Shape{source.shape()[axis]})
    fail<ValueError>("repeat: counts of shape {} do not match axis {} of shape {}", each->shape(), axis,
                     source.shape());
  if (each->size() == 0) return copy(source);
  const Array wide = astype(each->to_device(x.device()), int64), ends = cumulative_sum(wide);
  if (const auto least = min(minimum(wide, ends)).item<std::int64_t>(); least < 0)
    fail<ValueError>("repeat: a count, or their sum, is negative: {}", least);
  // Each run's start is marked with its number. Of those that start together, the last is the one not empty.
  const auto total = ends[-1].item<std::int64_t>();
  const DType counter = std::in_range<std::int32_t>(each->size()) ? int32 : int64;
  const Array marks = zeros(total + 1, {counter, x.device()});
  marks.assign({ends - wide}, arange(each->size(), {counter, x.device()}));
  return take(source, cumulative_max(marks[Slice{0, total}]), axis);
}

Array tile(const Array& x, const Dims& repetitions) {
  Dims outer = repetitions;
  while (outer.size() < x.ndim()) outer.insert(0, 1);
  return stretch("tile", expand_dims(x, axis_range(0, outer.size() - x.ndim())), outer,
                 Dims::filled(outer.size(), 1));
}

Array take(const Array& x, const Array& indices, std::optional<std::int64_t> axis) {
  if (!axis) return take(reshape(x, -1), indices, 0);
  const Array positions = indices.dtype() == bool_ ? astype(indices, int64) : indices;
  return x.index(along(api::normalize_axis("take", *axis, x.ndim()), positions));
}

Array take_along_axis(const Array& x, const Array& indices, std::int64_t given_axis) {
  const int axis = api::normalize_axis("take_along_axis", given_axis, x.ndim());
  if (indices.ndim() != x.ndim())
    fail<ValueError>("take_along_axis: shapes {} and {} differ in rank", x.shape(), indices.shape());
  if (!is_integer(indices.dtype()))
    fail<IndexError>("take_along_axis: the indices must be integers, not {}", indices.dtype());
  std::vector<Array> grid;
  grid.reserve(x.ndim());
  for (int each = 0; each < x.ndim(); ++each)
    grid.push_back(each == axis ? indices
                                : api::positions_along(each, x.ndim(), x.shape()[each], x.device()));
  return x.index(std::vector<Index>(std::from_range, grid));
}

Array tril(const Array& x, std::int64_t diagonal) {
  return triangle("tril", x, Operation::less_equal, diagonal);
}
Array triu(const Array& x, std::int64_t diagonal) {
  return triangle("triu", x, Operation::greater_equal, diagonal);
}

std::vector<Array> meshgrid(const std::vector<Array>& vectors, bool is_cartesian) {
  Shape shape;
  for (const Array& vector : vectors) shape.push_back(vector.size());
  const bool swaps = is_cartesian && shape.size() > 1;
  if (swaps) std::swap(shape[0], shape[1]);
  std::vector<Array> grids;
  for (int i = 0; i < shape.size(); ++i) {
    Shape own = Shape::filled(shape.size(), 1);
    own[swaps && i < 2 ? 1 - i : i] = vectors[i].size();
    grids.push_back(reshape(broadcast_to(reshape(vectors[i], own), shape), shape, /*copy=*/true));
  }
  return grids;
}

}  // namespace twinfold
