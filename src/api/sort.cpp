// Sorting, and `nonzero`, which is one pass of a sort.
#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "core/bits.hpp"
#include "kernel/radix.hpp"
#include "kernel/rank_sort.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using kernel::RadixPass;

/// From this size, it pays to look for high digits that all integers share.
constexpr std::int64_t least_surveyed = 1 << 12;

/// Radix passes over the rows of a dense matrix. It holds the lock, so the keys stay as they were counted.
class Sorter {
 public:
  Sorter(Array rows, bool descending, DType payload_dtype)
      : keys(std::move(rows)),
        shape_(keys.shape()),
        payload_dtype_(payload_dtype),
        pass_{.dtype = keys.dtype(), .payload_dtype = unsigned_like(payload_dtype)} {
    words_.length = words_.limit = shape_[1];
    words_.tile_length = kernel::tile_radix(pass_, words_.length, runtime::backend(keys.device()).machine());
    words_.tiles = ceil_div(words_.length, words_.tile_length);
    words_.flip = descending ? -1 : 0;
    // Keys that cannot be stored are refused before anything reads them all.
    api::Direct(keys.device()).read(keys);
  }

  /// Sorts by the low `bits` bits, and leaves either the keys or their positions.
  void sort(int bits, bool wants_positions) {
    pass_.counts_itself = pass_.warps == 0 && words_.tiles == 1;
    for (int shift = 0; shift < bits; shift += pass_.digit_bits()) {
      words_.shift = shift;
      if (wants_positions)
        pass_.payload = shift == 0 ? RadixPass::Payload::made : RadixPass::Payload::carried;
      pass_.moves_keys = !wants_positions || shift + pass_.digit_bits() < bits;
      move(pass_.counts_itself ? Array() : running_counts(), shape_);
    }
  }

  /// For one row of bools, the payloads of those that are set: `values` if it is given, else their positions.
  Array select(const Array* values) {
    pass_.selects = true;
    pass_.moves_keys = false;
    const Array table = running_counts();
    runtime::backend(keys.device())
        .download(reinterpret_cast<std::byte*>(&words_.limit),
                  api::Direct(keys.device()).read(table) + (words_.tiles - 1) * 8, 8);
    pass_.payload = values != nullptr ? RadixPass::Payload::carried : RadixPass::Payload::made;
    if (values != nullptr) payload = *values;
    move(table, words_.limit);
    return payload;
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
    launch(direct,
           {.dtype = pass_.dtype, .only_counts = true, .selects = pass_.selects, .warps = pass_.warps});
    if (pass_.selects && words_.tiles == 1) return table;
    return cumulative_sum(table, {.axis = 1});
  }

  void move(const Array& table, const Shape& payload_shape) {
    const Device device = keys.device();
    api::Direct direct(device);
    if (!pass_.counts_itself) words_.table = direct.read(table);
    words_.keys = direct.read(keys);
    if (pass_.payload == RadixPass::Payload::carried) words_.payload = direct.read(payload);
    const Array old_keys = keys, old_payload = payload;
    if (pass_.moves_keys) words_.moved_keys = direct.write(keys = empty(shape_, {pass_.dtype, device}));
    if (pass_.payload != RadixPass::Payload::none)
      words_.moved_payload = direct.write(payload = empty(payload_shape, {payload_dtype_, device}));
    launch(direct, pass_);
  }

  Shape shape_;
  DType payload_dtype_;
  RadixPass pass_;
  kernel::RadixArguments words_{};
};

/// `x` in C order, in memory that nobody will change between counting and moving.
Array steady(const Array& x, DType dtype) {
  const graph::Lock lock;
  return api::plain(x.view().storage->is_volatile() || x.dtype() != dtype ? astype(x, dtype) : x, x.device());
}

int varying_bits(const Array& rows) {
  if (rows.dtype() == bool_) return 1;
  if (!is_integer(rows.dtype()) || rows.size() < least_surveyed) return 8 * itemsize(rows.dtype());
  const auto differing = astype(min(rows) ^ max(rows), unsigned_like(rows.dtype())).item<std::uint64_t>();
  return std::max(static_cast<int>(std::bit_width(differing)), 1);
}

/// The rows of `x` lie along its last axis.
Array sort_short_rows(const Array& x, bool descending, bool wants_positions) {
  using kernel::RankSort;
  const std::int64_t length = x.shape().back(), rows = x.size() / length;
  const RankSort description =
      kernel::rank_sort_for(x.dtype(), wants_positions, length, runtime::backend(x.device()).machine());
  Array result = empty(x.shape(), {wants_positions ? int64 : x.dtype(), x.device()});
  api::Direct direct(x.device());
  direct.launch(
      "ranks", description,
      {ceil_div(x.device().is_cpu() ? rows : x.size(), RankSort::group_share),
       x.size() * length >= 4 * api::Direct::least_parallel},
      kernel::RankSortArguments{rows, length, descending ? -1 : 0, direct.read(x), direct.write(result)});
  return result;
}

Array sort_long_rows(const Array& x, bool descending, bool wants_positions) {
  const std::int64_t length = x.shape().back();
  Sorter sorter(reshape(x, {-1, length}), descending, std::in_range<std::int32_t>(length) ? int32 : int64);
  sorter.sort(varying_bits(sorter.keys), wants_positions);
  return reshape(wants_positions ? api::as_dtype(sorter.payload, int64) : sorter.keys, x.shape());
}

/// For each element of `mask` that is set, that of the dense `values` if they are given, or else its
/// position.
Array select(const Array& mask, const Array* values) {
  return Sorter(reshape(steady(mask, bool_), {1, -1}), /*descending=*/true,
                values != nullptr ? values->dtype() : int64)
      .select(values);
}

Array sort(std::string_view name, const Array& x, const SortOptions& options, bool wants_positions) {
  const int axis = api::normalize_axis(name, options.axis, x.ndim());
  if (x.size() == 0) return empty(x.shape(), {wants_positions ? int64 : x.dtype(), x.device()});
  const auto moved = [&](const Array& array, int from, int to) {
    return from == to ? array : moveaxis(array, from, to);
  };
  const graph::Lock lock;
  const Array rows = steady(api::with_plain_bools(moved(x, axis, x.ndim() - 1)), x.dtype());
  const auto sort_rows =
      x.shape()[axis] <= kernel::longest_ranked_row(x.dtype()) ? sort_short_rows : sort_long_rows;
  return moved(sort_rows(rows, options.descending, wants_positions), x.ndim() - 1, axis);
}

}  // namespace

Array sort(const Array& x, const SortOptions& options) { return sort("sort", x, options, false); }
Array argsort(const Array& x, const SortOptions& options) { return sort("argsort", x, options, true); }

Array flatnonzero(const Array& x) {
  if (x.size() == 0) return empty(0, {int64, x.device()});
  return select(x, nullptr);
}

Array api::compress(const Array& x, const Array& mask) {
  const Array values = steady(api::with_plain_bools(x), x.dtype());
  return select(mask, &values);
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: a 0-d array has no indices; reshape it to a vector");
  std::vector<Array> indices(x.ndim(), flatnonzero(x));
  for (int axis = x.ndim(); axis-- > 1;) {
    indices[axis - 1] = floor_divide(indices[axis], x.shape()[axis]);
    indices[axis] = indices[axis] - indices[axis - 1] * x.shape()[axis];
  }
  return indices;
}

}  // namespace twinfold
