#include "api/scatter.hpp"

#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "core/bits.hpp"
#include "eval/sharing.hpp"
#include "kernel/scatter.hpp"
#include "twinfold/creation.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/manipulation.hpp"
#include "twinfold/sorting.hpp"

namespace twinfold::api {
namespace {

using kernel::Scatter;

/// `x` as a kernel on the target's device can read it while it writes the target: dense, and apart from it.
Array apart_from(const Array& target, const Array& x, bool is_swapped) {
  const graph::Lock lock;
  if (x.device() == target.device() && x.is_byte_swapped() == is_swapped &&
      is_c_contiguous(*x.view().layout) &&
      !engine::may_share_memory(*x.view().storage, *target.view().storage))
    return aligned(with_plain_bools(x));
  Layout layout = dense_layout(x.dtype(), x.shape());
  layout.byte_swapped = is_swapped;
  Array copied(
      new graph::View(empty(x.shape(), {x.dtype(), target.device()}).view().storage, graph::share(layout)));
  copied.assign(x);
  return copied;
}

Scatter::Columns columns_of(const Array& row) {
  using enum Scatter::Columns;
  return row.size() == 1 ? one : is_c_contiguous(*row.view().layout) ? adjacent : listed;
}

/// The bytes from the first element to each one.
Array offsets_within(const Array& x) {
  Array offsets = zeros({}, {int64, x.device()});
  for (int axis = 0; axis < x.ndim(); ++axis)
    offsets = offsets + positions_along(axis, x.ndim(), x.shape()[axis], x.device()) * x.strides()[axis];
  return ascontiguousarray(offsets);
}

/// `list` has an entry for each row, or in the order `by_place` for each place from the lowest.
void write_rows(const Array& target, const Places& places, const Array& list, const Array& rows,
                Scatter::Order order) {
  const Device device = target.device();
  const bool are_equal = rows.strides()[0] == 0;
  const Array values = apart_from(target, are_equal ? rows[{0, ellipsis}] : rows, target.is_byte_swapped());
  const Scatter description{unsigned_like(target.dtype()), order, columns_of(target), !device.is_cpu()};
  const bool has_offsets = description.columns == Scatter::Columns::listed;
  const Array offsets = has_offsets ? offsets_within(target) : Array();
  const bool is_long = rows.size() >= Direct::least_parallel;
  const std::int64_t groups =
      order != Scatter::Order::by_page
          ? ceil_div(list.size() * (description.is_gpu ? target.size() : 1), Scatter::group_share)
      : is_long ? floor_pow2(runtime::backend(device).machine().processors)
                : 1;
  const bool has_spare = groups > 1 && order == Scatter::Order::by_page;
  const Array spare = has_spare ? empty(groups * Scatter::spare_bytes, {uint8, device}) : Array();
  Direct direct(device);
  direct.launch(
      "scatter", description, {groups, is_long},
      kernel::ScatterArguments{list.size(), target.size(), groups, places.step_bytes, places.lowest,
                               are_equal ? 0 : target.size() * itemsize(target.dtype()), direct.write(target),
                               direct.read(list), has_offsets ? direct.read(offsets) : nullptr,
                               direct.read(values), has_spare ? direct.read(spare) : nullptr});
}

/// For each place, the number of the last row that goes there, or -1.
Array last_rows(const Places& places, const Array& steps) {
  const Device device = steps.device();
  const std::int64_t count = places.highest - places.lowest + 1;
  const std::int64_t window = kernel::claim_window(count, runtime::backend(device).machine()),
                     groups = ceil_div(steps.size(), kernel::Claim::group_share);
  Array table = full(count, -1, {int32, device});
  Direct direct(device);
  direct.launch("claim", kernel::Claim{}, {groups * ceil_div(count, window)},
                kernel::ClaimArguments{steps.size(), groups, places.lowest, window, direct.read(steps),
                                       direct.write(table)});
  return table;
}

/// A table of the places may take 64 MiB, or as much as sorting the rows would.
bool affords_table(const Places& places) {
  const std::int64_t rows = places.steps.size();
  return std::in_range<std::int32_t>(rows) &&
         places.highest - places.lowest < std::max<std::int64_t>(8 * rows, 1 << 24);
}

}  // namespace

void scatter(const Array& target, const Places& places, const Array& rows) {
  if (rows.size() == 0) return;
  const Array steps = apart_from(target, places.steps, false);
  if (!places.may_repeat) return write_rows(target, places, steps, rows, Scatter::Order::by_row);
  if (target.device().is_cpu()) return write_rows(target, places, steps, rows, Scatter::Order::by_page);
  // A GPU writes in no order, so it is given only the last row for each place.
  if (affords_table(places)) {
    const Array table = last_rows(places, steps);
    // Going through the places writes in the order of memory, but gives every place a row of threads.
    if (target.size() == 1 || table.size() <= 2 * steps.size())
      return write_rows(target, places, table, rows, Scatter::Order::by_place);
    const Array is_last =
        fetch(table, steps - places.lowest) == arange(steps.size(), {.device = steps.device()});
    return write_rows(target, places, where(is_last, steps, Scatter::skipped), rows, Scatter::Order::by_row);
  }
  const Array order = steps.size() - 1 - argsort(flip(steps) - places.lowest), sorted = fetch(steps, order);
  write_rows(target, places, where(starts_of_runs(sorted), sorted, Scatter::skipped), rows[order],
             Scatter::Order::by_row);
}

void permute(const Array& target, const Array& order, const Array& values) {
  if (target.size() == 0) return;
  const graph::Lock lock;
  scatter(view_of(target, {}, {}), {reshape(order, -1), itemsize(target.dtype())}, reshape(values, -1));
}

}  // namespace twinfold::api
