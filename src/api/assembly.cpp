#include "api/arrays.hpp"
#include "api/gather.hpp"
#include "api/selection.hpp"
#include "eval/placement.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using api::along;

/// Each element of a fused join pays for a masked load of every piece.
constexpr std::size_t most_fused_pieces = 4;
constexpr std::int64_t longest_short_run = 128;

/// The elements in one step along `axis`, if they are few and every piece is dense from there on; or 1.
std::int64_t short_run(std::span<const Array> pieces, int axis) {
  const std::int64_t run = element_count(from_axis(pieces[0].shape(), axis + 1));
  const auto is_dense = [&](const Array& piece) {
    return is_c_contiguous({piece.dtype(), from_axis(piece.shape(), axis), from_axis(piece.strides(), axis)});
  };
  return run > 1 && run <= longest_short_run && std::ranges::all_of(pieces, is_dense) ? run : 1;
}

/// A formula for the pieces side by side.
Array fused_join(std::span<const Array> pieces, int axis, const Shape& shape, Device device) {
  // Counting the elements of short runs too lets a kernel walk them as one long row.
  const std::int64_t run = short_run(pieces, axis), count = shape[axis] * run;
  const Array counted = run == 1 ? api::positions_along(axis, shape.size(), count, device)
                                 : reshape(arange(count, {.device = device}), from_axis(shape, axis));
  const Array position = api::as_dtype(counted, std::in_range<std::int32_t>(count) ? int32 : int64);
  Array joined;
  std::int64_t start = 0;
  for (const Array& piece : pieces) {
    const std::int64_t end = start + piece.shape()[axis];
    const Array is_inside = start == 0           ? position < end * run
                            : end == shape[axis] ? position >= start * run
                                                 : (position >= start * run) & (position < end * run);
    Dims strides = piece.strides();
    if (run > 1) strides[axis] = run * itemsize(piece.dtype());
    const Array values = (end - start) * run == 1
                             ? piece
                             : api::fetch(piece, shape, strides, -start * strides[axis], is_inside);
    joined = start == 0 ? values : where(is_inside, values, joined);
    start = end;
  }
  return joined;
}

/// Whether masked loads of it cost less than a copy. Strided ones are gathers, and a mask has 32-bit lanes.
bool masks_well(const Array& x) {
  return itemsize(x.dtype()) >= 4 && (x.shape().back() == 1 || x.strides().back() == itemsize(x.dtype()));
}

/// For a roll. On a CPU, masks that change every few bytes take twice as long as a copy.
bool is_quicker_copied(const Array& x, int axis) {
  return itemsize(x.dtype()) == 1 && std::abs(x.strides()[axis]) <= longest_short_run &&
         engine::runs_on_cpu(x.device());
}

/// The axes nest as the pieces agree to have them.
Layout layout_like(std::span<const Array> pieces, DType dtype, const Shape& shape) {
  if (shape.size() == 1) return dense_layout(dtype, shape);
  std::vector<const Layout*> layouts;
  for (const Array& piece : pieces) layouts.push_back(piece.view().layout.get());
  return joined_layout(dtype, shape, layouts);
}

/// With `always_fuses`, pieces that have yet to be computed are stored, and not the result.
Array join(std::string_view name, std::vector<Array> pieces, std::int64_t given_axis,
           bool always_fuses = false) {
  const int axis = api::normalize_axis(name, given_axis, pieces[0].ndim());
  Shape shape = pieces[0].shape();
  Device device = pieces[0].device();
  std::int64_t length = 0;
  for (const Array& piece : pieces) {
    if (piece.ndim() == shape.size()) shape[axis] = piece.shape()[axis];
    if (piece.shape() != shape)
      fail<ValueError>("{}: shapes {} and {} differ off axis {}", name, pieces[0].shape(), piece.shape(),
                       axis);
    device = engine::common_device(name, device, piece.device());
    length = std::min(length + shape[axis], max_array_bytes + 1);
  }
  shape[axis] = length;
  const std::vector<Array> given = pieces;
  const std::vector<Operand> operands(std::from_range, given);
  const DType dtype = result_type(operands);
  std::erase_if(pieces, [](const Array& piece) { return piece.size() == 0; });
  const auto can_fuse = [&](const Array& piece) {
    return always_fuses || (piece.dtype() == dtype &&
                            (piece.shape()[axis] == 1 ? axis == shape.size() - 1
                                                      : api::is_stored(piece) && masks_well(piece)));
  };
  return api::as_one_operation(operands, [&] {
    check_shape(name, shape, dtype);
    const Layout layout = layout_like(given, dtype, shape);
    if (pieces.size() >= 2 && pieces.size() <= most_fused_pieces && std::ranges::all_of(pieces, can_fuse))
      return api::laid_out(fused_join(pieces, axis, shape, device), layout);
    Array result = api::array_of(api::allocate(device, graph::share(layout)));
    std::int64_t start = 0;
    for (const Array& piece : pieces) {
      result.assign(along(axis, Slice{start, start + piece.shape()[axis]}), piece);
      start += piece.shape()[axis];
    }
    return result;
  });
}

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

Array concat(const std::vector<Array>& arrays, std::optional<std::int64_t> axis) {
  if (arrays.empty()) fail<ValueError>("concat: there are no arrays to join");
  std::vector<Array> pieces = arrays;
  if (!axis)
    for (Array& piece : pieces) piece = reshape(piece, -1);
  return join("concat", std::move(pieces), axis.value_or(0));
}

Array stack(const std::vector<Array>& arrays, std::int64_t axis) {
  if (arrays.empty()) fail<ValueError>("stack: there are no arrays to join");
  std::vector<Array> pieces;
  for (const Array& array : arrays) {
    if (array.shape() != arrays[0].shape())
      fail<ValueError>("stack: shapes {} and {} differ", arrays[0].shape(), array.shape());
    pieces.push_back(expand_dims(array, api::normalize_axis("stack", axis, array.ndim() + 1)));
  }
  return join("stack", std::move(pieces), axis);
}

std::vector<Array> unstack(const Array& x, std::int64_t axis) {
  const Array along_first = moveaxis(x, api::normalize_axis("unstack", axis, x.ndim()), 0);
  std::vector<Array> pieces;
  pieces.reserve(along_first.shape()[0]);
  for (std::int64_t i = 0; i < along_first.shape()[0]; ++i) pieces.push_back(along_first[i]);
  return pieces;
}

Array roll(const Array& x, const Dims& shifts, const OptionalDims& axes) {
  if (!axes) return reshape(roll(reshape(x, -1), shifts, 0), x.shape());
  const int count = shifts.size() == 1 ? axes->size() : shifts.size();
  if (axes->size() != count && axes->size() != 1)
    fail<ValueError>("roll: shifts {} do not match axes {}", shifts, *axes);
  return api::as_one_operation({x}, [&] {
    Array rolled = x;
    for (int i = 0; i < count; ++i) {
      const int axis = api::normalize_axis("roll", (*axes)[i % axes->size()], x.ndim());
      const std::int64_t length = x.shape()[axis],
                         cut = x.size() == 0 ? 0 : (length - shifts[i % shifts.size()] % length) % length;
      if (cut != 0)
        rolled =
            join("roll", {rolled.index(along(axis, Slice{cut})), rolled.index(along(axis, Slice{0, cut}))},
                 axis, !is_quicker_copied(x, axis));
    }
    return &rolled.view() == &x.view() ? copy(x)
                                       : api::laid_out(rolled, *api::copy_layout(x.view().layout, x.dtype()));
  });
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

Array diff(const Array& x, const DiffOptions& options) {
  const int axis = api::normalize_axis("diff", options.axis, x.ndim());
  if (options.n < 0) fail<ValueError>("diff: the order {} is negative", options.n);
  if (options.n == 0) return x;
  Shape edge = x.shape();
  edge[axis] = 1;
  std::vector<Array> pieces;
  for (const std::optional<Array>& piece : {options.prepend, std::optional(x), options.append})
    if (piece) pieces.push_back(piece->ndim() == 0 ? broadcast_to(*piece, edge) : *piece);
  return api::as_one_operation({x}, [&] {
    Array result = pieces.size() == 1 ? x : join("diff", pieces, axis);
    for (std::int64_t left = std::min(options.n, result.shape()[axis]); left > 0; --left) {
      const Array later = result.index(along(axis, Slice{1})),
                  earlier = result.index(along(axis, Slice{0, -1}));
      result = result.dtype() == bool_ ? later != earlier : later - earlier;
    }
    return result;
  });
}

}  // namespace twinfold
