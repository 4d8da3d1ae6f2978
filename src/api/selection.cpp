#include "api/selection.hpp"

#include <algorithm>
#include <numeric>

#include "api/arrays.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "api/scatter.hpp"
#include "eval/placement.hpp"
#include "plan/stores.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {
namespace {

const Array* array_in(const Index& index) { return std::get_if<Array>(&index.value); }

bool is_mask(const Index& index) { return array_in(index) != nullptr && array_in(index)->dtype() == bool_; }

/// Null unless the indices are one mask and nothing else.
const Array* lone_mask(std::span<const Index> indices) {
  return indices.size() == 1 && is_mask(indices[0]) ? array_in(indices[0]) : nullptr;
}

int axes_taken_by(const Index& index) {
  if (is_mask(index)) return array_in(index)->ndim();
  return std::holds_alternative<NewAxis>(index.value) || std::holds_alternative<Ellipsis>(index.value) ? 0
                                                                                                       : 1;
}

/// Indices on the host serve an array anywhere.
Array near(const Array& x, const Array& indices) {
  return engine::can_mix(x.device(), indices.device()) ? indices : indices.to_device(x.device());
}

std::uint64_t greatest_as_unsigned(const Array& wide) {
  // Fetching so few takes less time than starting a reduction.
  constexpr std::int64_t few = 256;
  if (wide.size() > few) return max(astype(wide, uint64)).item<std::uint64_t>();
  const std::vector<std::int64_t> all = wide.to_vector<std::int64_t>();
  return std::ranges::max(all, {}, [](std::int64_t each) { return static_cast<std::uint64_t>(each); });
}

/// Whether computing an element takes more than `budget`, which is used up on the way.
bool costs_more(graph::Node& node, int& budget) {
  if (!node.is_pending() || node.form == graph::Form::reduce) return false;
  budget -= std::max(plan::cost_of(node.form, node.operation), 1);
  return budget < 0 ||
         std::ranges::any_of(
             node.used_inputs(),
             [&](const graph::Input& input) { return input.node && costs_more(*input.node, budget); });
}

/// Positions are computed for the check, and again for their use. On a CPU, storing them may cost less.
void store_if_costly(const Array& wide) {
  constexpr std::int64_t most_stored = 1 << 22;
  int budget = 16;
  const graph::Lock lock;
  graph::Node& node = *wide.view().storage->current;
  if (engine::runs_on_cpu(wide.device()) && node.layout->size <= most_stored && costs_more(node, budget))
    eval(wide);
}

/// The positions as int64, counted from 0. It waits for them, to check them.
Array checked(const Array& positions, std::int64_t length, int axis) {
  if (!is_integer(positions.dtype()))
    fail<IndexError>("index: an array of indices must hold integers or bools, not {}", positions.dtype());
  if (positions.size() == 0) return as_dtype(positions, int64);
  Array wide = as_dtype(positions, int64);
  store_if_costly(wide);
  // Seen as unsigned, negative positions are large, so the usual case takes one pass.
  if (greatest_as_unsigned(wide) < static_cast<std::uint64_t>(length)) return wide;
  const Array lowest = min(positions), highest = max(positions);
  eval(lowest, highest);
  const Scalar low = lowest.scalar(), high = highest.scalar();
  const bool is_too_high = positions.dtype() == uint64 ? high.bits() >= static_cast<std::uint64_t>(length)
                                                       : high.as<std::int64_t>() >= length;
  if (is_too_high || low.as<std::int64_t>() < -length)
    fail<IndexError>("index: {} is out of bounds for axis {} with size {}",
                     to_string(is_too_high ? high : low), axis, length);
  return where(wide < 0, wide + length, wide);
}

void check_mask(const Array& mask, const Shape& shape, int first_axis) {
  for (int axis = 0; axis < mask.ndim(); ++axis)
    if (mask.shape()[axis] != shape[first_axis + axis] && mask.shape()[axis] != 0)
      fail<IndexError>("index: a mask of shape {} does not match shape {} from axis {}", mask.shape(), shape,
                       first_axis);
}

/// Indices, resolved into a view of the axes that the arrays leave, and the offsets by which they move it.
class Selection {
 public:
  Selection(const Array& x, std::span<const Index> indices) {
    int taken = 0;
    std::vector<Index> basic;
    for (const Index& index : indices) {
      taken += axes_taken_by(index);
      if (!picks(index))
        basic.push_back(index);
      else if (axes_taken_by(index) == 0)
        basic.emplace_back(newaxis);
      else
        basic.insert(basic.end(), axes_taken_by(index), Slice{});
    }
    whole = basic_view(x, basic);

    Dims picked;
    int axis = 0, source_axis = 0, runs = 0;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Index& index = indices[i];
      const int skipped = std::holds_alternative<Ellipsis>(index.value) ? x.ndim() - taken : -1;
      const int span = skipped >= 0 ? skipped : std::max(axes_taken_by(index), 1);
      if (picks(index)) {
        runs += i == 0 || !picks(indices[i - 1]) ? 1 : 0;
        add(index, axis, source_axis);
        for (int each = axis; each < axis + span; ++each) picked.push_back(each);
      }
      axis += span;
      source_axis += skipped >= 0 ? skipped : axes_taken_by(index);
    }
    // The arrays' axes replace those that they index, or go first if those are not together.
    place = runs == 1 ? static_cast<int>(picked[0]) : 0;
    for (axis = 0; axis < whole.ndim(); ++axis) {
      if (std::ranges::contains(picked, axis)) continue;
      rest_shape.push_back(whole.shape()[axis]);
      rest_strides.push_back(whole.strides()[axis]);
    }
  }

  /// Something for each axis of the result, given it for the rest and for the arrays' axes.
  Dims combine(Dims rest, const Dims& picked) const {
    for (int axis = 0; axis < picked.size(); ++axis) rest.insert(place + axis, picked[axis]);
    return rest;
  }
  Shape shape() const { return combine(rest_shape, places.steps.shape()); }

  Array whole;
  Places places;
  Shape rest_shape;
  Dims rest_strides;
  int place = 0;

 private:
  static bool picks(const Index& index) {
    return array_in(index) != nullptr || std::holds_alternative<std::int64_t>(index.value);
  }

  /// Adds a move along an axis, by positions below `length`.
  void add(const Array& positions, int axis, std::int64_t length) {
    const std::int64_t stride = whole.strides()[axis];
    if (std::exchange(is_first_, false)) {
      places = {positions, stride, 0, length - 1, places.may_repeat};
      return;
    }
    try {
      broadcast("index", places.steps.shape(), positions.shape());
    } catch (const ValueError& error) {
      throw IndexError(error.what());
    }
    const std::int64_t step = std::max<std::int64_t>(std::gcd(places.step_bytes, stride), 1),
                       old_scale = places.step_bytes / step, scale = stride / step;
    const auto [lowest, highest] = std::minmax({places.lowest * old_scale, places.highest * old_scale});
    const auto [least, most] = std::minmax({std::int64_t{0}, (length - 1) * scale});
    places = {places.steps * old_scale + positions * scale, step, lowest + least, highest + most,
              places.may_repeat};
  }

  void add(const Index& index, int axis, int source_axis) {
    if (!is_mask(index)) {
      const Array* array = array_in(index);
      const Array positions =
          array != nullptr ? *array : full({}, std::get<std::int64_t>(index.value), {.device = cpu});
      places.may_repeat = places.may_repeat || positions.size() > 1;
      return add(near(whole, checked(positions, whole.shape()[axis], source_axis)), axis,
                 whole.shape()[axis]);
    }
    const Array mask = near(whole, *array_in(index));
    check_mask(mask, whole.shape(), axis);
    bool is_flat = true;
    for (int each = axis + 1; each < axis + mask.ndim(); ++each)
      is_flat = is_flat && whole.strides()[each - 1] == whole.shape()[each] * whole.strides()[each];
    if (is_flat) return add(flatnonzero(mask), axis + std::max(mask.ndim() - 1, 0), mask.size());
    for (const Array& positions : nonzero(mask)) {
      add(positions, axis, whole.shape()[axis]);
      ++axis;
    }
  }

  bool is_first_ = true;
};

std::vector<Operand> operands_of(const Array& x, std::span<const Index> indices) {
  std::vector<Operand> operands{x};
  for (const Index& index : indices)
    if (const Array* array = array_in(index)) operands.emplace_back(*array);
  return operands;
}

/// Here NumPy drops any leading axes that add no elements: those of length 1, and all of an empty array's.
Array without_extra_axes(const Array& source, int rank) {
  if (source.ndim() <= rank) return source;
  const Shape trailing = from_axis(source.shape(), source.ndim() - rank);
  return element_count(trailing) == source.size() ? reshape(source, trailing) : source;
}

/// Writes a source that is the same for all that a leading mask picks, as a map. False for any other.
bool fill_by_mask(const Array& x, const Array& mask, const Array& source) {
  const int rest = x.ndim() - mask.ndim();
  if (rest < 0 || source.ndim() > rest || mask.size() == 0) return false;
  check_mask(mask, x.shape(), 0);
  const Shape rest_shape = from_axis(x.shape(), mask.ndim());
  if (!broadcasts_to("assign", source.shape(), rest_shape)) return false;
  // A map would rewrite the long rows that are not picked too, and a CPU finds the others at once.
  constexpr std::int64_t long_row_bytes = 128, least_size = 1 << 16;
  if (element_count(rest_shape) * itemsize(x.dtype()) >= long_row_bytes && x.size() >= least_size &&
      engine::runs_on_cpu(x.device()) && is_stored(x))
    return false;
  x.assign(where(expand_dims(near(x, mask), axis_range(mask.ndim(), x.ndim())), source, x));
  return true;
}

}  // namespace

bool has_arrays(std::span<const Index> indices) { return std::ranges::any_of(indices, array_in); }

Array read_selection(const Array& x, std::span<const Index> indices) {
  return as_one_operation(operands_of(x, indices), [&] {
    if (const Array* mask = lone_mask(indices); mask != nullptr && mask->shape() == x.shape() &&
                                                x.size() > 0 && mask->device() == x.device() &&
                                                is_c_contiguous(*x.view().layout))
      return compress(x, *mask);
    const Selection selection(aligned(x), indices);
    const Array offsets = selection.places.steps * selection.places.step_bytes;
    Array result = fetch(
        selection.whole, selection.shape(),
        selection.combine(selection.rest_strides, Dims::filled(offsets.ndim(), 0)), 0,
        reshape(offsets, selection.combine(Shape::filled(selection.rest_shape.size(), 1), offsets.shape())));
    result.view().is_scalar = result.ndim() == 0 && std::ranges::none_of(indices, [](const Index& index) {
                                return std::holds_alternative<Ellipsis>(index.value);
                              });
    return result;
  });
}

void write_selection(const Array& x, std::span<const Index> indices, const Operand& source) {
  check_writable("assign", x.view());
  std::vector<Operand> operands = operands_of(x, indices);
  operands.push_back(source);
  as_one_operation(operands, [&] {
    const Array values = source.array() != nullptr ? near(x, as_dtype(*source.array(), x.dtype()))
                                                   : full({}, source.scalar(), {x.dtype(), x.device()});
    if (const Array* mask = lone_mask(indices);
        mask != nullptr && fill_by_mask(x, *mask, without_leading_ones(values, 0)))
      return x;
    if (!x.device().is_cpu() && !is_aligned(x))
      fail<ValueError>(
          "assign: on a GPU, an array that is indexed by arrays must be aligned to its {} elements",
          x.dtype());

    const Selection selection(x, indices);
    const Shape shape = selection.shape();
    const Array fitted = without_extra_axes(values, shape.size());
    if (!broadcasts_to("assign", fitted.shape(), shape))
      fail<ValueError>("assign: shape {} does not broadcast to {}", values.shape(), shape);
    if (element_count(shape) == 0) return x;

    Places places = selection.places;
    const int rank = places.steps.ndim();
    places.steps = reshape(places.steps, -1);
    Shape by_row = selection.rest_shape;
    by_row.insert(0, places.steps.size());
    const Array rows =
        reshape(moveaxis(broadcast_to(fitted, shape), axis_range(selection.place, selection.place + rank),
                         axis_range(0, rank)),
                by_row);
    scatter(view_of(selection.whole, selection.rest_shape, selection.rest_strides), places, rows);
    return x;
  });
}

}  // namespace twinfold::api
