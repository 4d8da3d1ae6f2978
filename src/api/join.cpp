// Arrays side by side: concatenations, and the rolls and differences that are made of them.
#include <cstring>

#include "api/arrays.hpp"
#include "api/direct.hpp"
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

/// Whether a CPU copies the pieces in less time than it takes to record their join.
bool is_small_copy(std::span<const Array> pieces, int axis, const Layout& result) {
  // The pieces' bytes on average, and what starting a run costs in bytes.
  constexpr std::int64_t most_bytes = 96 << 10, run_bytes = 128;
  const auto is_plain = [&](const Array& piece) {
    return piece.dtype() == result.dtype && !piece.is_byte_swapped() && engine::runs_on_cpu(piece.device()) &&
           is_c_contiguous(*piece.view().layout) && api::is_stored(piece);
  };
  const std::int64_t size = element_count(result.shape);
  // Bools in outside memory may be other than 0 and 1.
  if (size == 0 || result.dtype == bool_ || !is_c_contiguous(result)) return false;
  const std::int64_t runs = size / element_count(from_axis(result.shape, axis));
  return size * itemsize(result.dtype) / std::ssize(pieces) + runs * run_bytes <= most_bytes &&
         std::ranges::all_of(pieces, is_plain);
}

void copy_at_once(std::span<const Array> pieces, int axis, const Array& result) {
  const auto run_of = [&](const Array& x) {
    return element_count(from_axis(x.shape(), axis)) * itemsize(x.dtype());
  };
  const std::int64_t step = run_of(result), runs = result.size() * itemsize(result.dtype()) / step;
  api::Direct direct(cpu);
  std::byte* target = direct.write(result);
  for (const Array& piece : pieces) {
    const std::byte* source = direct.read(piece);
    const std::int64_t bytes = run_of(piece);
    for (std::int64_t run = 0; run < runs; ++run)
      std::memcpy(target + run * step, source + run * bytes, bytes);
    target += bytes;
  }
  direct.finish();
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
    const bool is_small = !always_fuses && is_small_copy(pieces, axis, layout);
    if (!is_small && pieces.size() >= 2 && pieces.size() <= most_fused_pieces &&
        std::ranges::all_of(pieces, can_fuse))
      return api::laid_out(fused_join(pieces, axis, shape, device), layout);
    Array result = api::array_of(api::allocate(device, graph::share(layout)));
    if (is_small) {
      copy_at_once(pieces, axis, result);
      return result;
    }
    std::int64_t start = 0;
    for (const Array& piece : pieces) {
      result.assign(along(axis, Slice{start, start + piece.shape()[axis]}), piece);
      start += piece.shape()[axis];
    }
    return result;
  });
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
