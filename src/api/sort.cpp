// Sorting along an axis.
#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/reduce.hpp"
#include "core/bits.hpp"
#include "kernel/network_sort.hpp"
#include "kernel/radix.hpp"
#include "kernel/rank_sort.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using kernel::RadixPass;

/// From this size, it pays to look for digits that all the keys share.
constexpr std::int64_t least_surveyed = 1 << 12;
/// About this many elements of short rows repay handing them to a thread.
constexpr std::int64_t network_group_elements = 1 << 11;

/// The bits from `low` up to `high`, outside which no two keys differ in a way that matters.
struct BitRange {
  int low, high;
};

BitRange varying_bits(const Array& rows) {
  const DType dtype = rows.dtype();
  if (dtype == bool_) return {0, 1};
  if (itemsize(dtype) == 1 || rows.size() < least_surveyed) return {0, 8 * itemsize(dtype)};
  const Array bits = api::bits_of(rows);
  const Array differences = api::reduce(bits ^ bits[{0, 0, ellipsis}], Operation::bitwise_or, {0, 1});
  const std::uint64_t differing = differences.scalar().bits();
  if (differing == 0) return {0, 1};
  // A negative float's key is its magnitude negated, which carries into the bits above.
  return {std::countr_zero(differing),
          is_floating(dtype) ? 8 * itemsize(dtype) : static_cast<int>(std::bit_width(differing))};
}

/// Radix passes over the rows of a dense matrix. It holds the lock, so the keys stay as they were counted.
class Sorter {
 public:
  Sorter(Array rows, bool descending)
      : keys(std::move(rows)),
        shape_(keys.shape()),
        pass_{.dtype = keys.dtype(),
              .position_dtype = std::in_range<std::int32_t>(shape_[1]) ? int32 : int64} {
    words_.length = shape_[1];
    words_.tile_length = kernel::tile_radix(pass_, words_.length, runtime::backend(keys.device()).machine());
    words_.tiles = ceil_div(words_.length, words_.tile_length);
    words_.flip = descending ? -1 : 0;
    // Keys that cannot be stored are refused before anything reads them all.
    api::Direct(keys.device()).read(keys);
  }

  /// Leaves either the sorted keys or their positions.
  void sort(bool wants_positions, BitRange bits) {
    const auto [low, high] = bits;
    pass_.counts_itself = pass_.warps == 0 && words_.tiles == 1;
    for (int shift = low; shift < high; shift += pass_.digit_bits()) {
      words_.shift = shift;
      if (wants_positions)
        pass_.payload = shift == low ? RadixPass::Payload::made : RadixPass::Payload::carried;
      pass_.moves_keys = !wants_positions || shift + pass_.digit_bits() < high;
      move(pass_.counts_itself ? Array() : running_counts());
    }
  }

  Array keys, payload;

 private:
  graph::Lock lock_;
  void launch(api::Direct& direct, const RadixPass& pass) const {
    direct.launch("radix", pass,
                  {shape_[0] * words_.tiles, element_count(shape_) >= api::Direct::least_parallel}, words_);
  }

  Array running_counts() {
    Array table = empty({shape_[0], words_.tiles << pass_.digit_bits()}, {int64, keys.device()});
    api::Direct direct(keys.device());
    words_.keys = direct.read(keys);
    words_.table = direct.write(table);
    launch(direct, {.dtype = pass_.dtype, .only_counts = true, .warps = pass_.warps});
    return cumulative_sum(table, {.axis = 1});
  }

  void move(const Array& table) {
    const Device device = keys.device();
    api::Direct direct(device);
    if (!pass_.counts_itself) words_.table = direct.read(table);
    words_.keys = direct.read(keys);
    if (pass_.payload == RadixPass::Payload::carried) words_.payload = direct.read(payload);
    const Array old_keys = keys, old_payload = payload;
    if (pass_.moves_keys) words_.moved_keys = direct.write(keys = empty(shape_, {pass_.dtype, device}));
    if (pass_.payload != RadixPass::Payload::none)
      words_.moved_payload = direct.write(payload = empty(shape_, {pass_.position_dtype, device}));
    launch(direct, pass_);
  }

  Shape shape_;
  RadixPass pass_;
  kernel::RadixArguments words_{};
};

// For these, the rows of `x` lie along its last axis.

Array sort_short_rows(const Array& x, bool descending, bool wants_positions) {
  const std::int64_t length = x.shape().back(), flip = descending ? -1 : 0;
  Array result = empty(x.shape(), {wants_positions ? int64 : x.dtype(), x.device()});
  api::Direct direct(x.device());
  const std::byte *keys = direct.read(x), *results = direct.write(result);
  if (x.device().is_cpu()) {
    const std::int64_t rows = x.size() / length, rows_per_group = ceil_div(network_group_elements, length);
    direct.launch(
        "network",
        kernel::network_sort_for(x.dtype(), wants_positions, length, runtime::backend(cpu).machine()),
        {ceil_div(rows, rows_per_group), rows > 1 && x.size() >= api::Direct::least_parallel},
        kernel::NetworkSortArguments{rows, rows_per_group, length, flip, keys, results});
  } else {
    direct.launch("ranks", kernel::RankSort{x.dtype(), wants_positions},
                  {ceil_div(x.size(), kernel::RankSort::group_share)},
                  kernel::RankSortArguments{x.size(), length, flip, keys, results});
  }
  return result;
}

Array sort_long_rows(const Array& x, bool descending, bool wants_positions,
                     std::optional<BitRange> bits = {}) {
  const std::int64_t length = x.shape().back();
  Sorter sorter(reshape(x, {-1, length}), descending);
  sorter.sort(wants_positions, bits ? *bits : varying_bits(sorter.keys));
  return reshape(wants_positions ? api::as_dtype(sorter.payload, int64) : sorter.keys, x.shape());
}

Array sort_rows(const Array& x, bool descending, bool wants_positions) {
  const std::int64_t length = x.shape().back();
  const std::int64_t longest_short_row =
      x.device().is_cpu()
          ? kernel::longest_network_row(x.dtype(), wants_positions, runtime::backend(cpu).machine())
          : kernel::longest_ranked_row(x.dtype());
  if (length > longest_short_row) return sort_long_rows(x, descending, wants_positions);
  if (x.device().is_cpu() && length >= least_surveyed && is_integer(x.dtype()) && itemsize(x.dtype()) >= 4) {
    // Small numbers take so few radix passes that those are quicker.
    const BitRange bits = varying_bits(reshape(x, {-1, length}));
    if (bits.high - bits.low <= 2 * itemsize(x.dtype()))
      return sort_long_rows(x, descending, wants_positions, bits);
  }
  return sort_short_rows(x, descending, wants_positions);
}

Array sort(std::string_view name, const Array& x, const SortOptions& options, bool wants_positions) {
  const int axis = api::normalize_axis(name, options.axis, x.ndim());
  if (x.size() == 0) return empty(x.shape(), {wants_positions ? int64 : x.dtype(), x.device()});
  const auto moved = [&](const Array& array, int from, int to) {
    return from == to ? array : moveaxis(array, from, to);
  };
  const graph::Lock lock;
  const Array rows = api::steady(api::with_plain_bools(moved(x, axis, x.ndim() - 1)), x.dtype());
  const Array sorted = moved(sort_rows(rows, options.descending, wants_positions), x.ndim() - 1, axis);
  return wants_positions ? ascontiguousarray(sorted)
                         : api::laid_out(sorted, *api::copy_layout(x.view().layout, x.dtype()));
}

}  // namespace

Array sort(const Array& x, const SortOptions& options) { return sort("sort", x, options, false); }
Array argsort(const Array& x, const SortOptions& options) { return sort("argsort", x, options, true); }

}  // namespace twinfold
