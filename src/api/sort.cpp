// Sorting, and `nonzero`, which is one pass of a sort.
#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "api/scatter.hpp"
#include "core/bits.hpp"
#include "kernel/radix.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using kernel::RadixPass;

/// Up to this length, comparing all pairs costs less than a table of digits for each row.
constexpr std::int64_t longest_short_row = 48;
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

/// `x` as a dense matrix that nobody will change between counting and moving.
Array as_rows(const Array& x, DType dtype, std::int64_t length) {
  const graph::Lock lock;
  const Array own =
      x.view().storage->is_volatile() || x.is_byte_swapped() || x.dtype() != dtype ? astype(x, dtype) : x;
  return reshape(api::aligned(ascontiguousarray(own)), {-1, length});
}

int varying_bits(const Array& rows) {
  if (rows.dtype() == bool_) return 1;
  if (!is_integer(rows.dtype()) || rows.size() < least_surveyed) return 8 * itemsize(rows.dtype());
  const auto differing = astype(min(rows) ^ max(rows), unsigned_like(rows.dtype())).item<std::uint64_t>();
  return std::max(static_cast<int>(std::bit_width(differing)), 1);
}

/// Each element goes to the count of those that come before it.
Array sort_short_rows(const Array& rows, bool descending, bool wants_positions) {
  const Device device = rows.device();
  const std::int64_t length = rows.shape()[1];
  const Array own = expand_dims(rows, 2), other = expand_dims(rows, 1);
  const Array &low = descending ? own : other, &high = descending ? other : own;
  const Array is_earlier =
      api::positions_along(1, 2, length, device) < api::positions_along(0, 2, length, device);
  const Array ranks = sum(where(is_earlier, !api::precedes(high, low), api::precedes(low, high)),
                          {.axis = 2, .dtype = int32});
  const Array values =
      wants_positions ? broadcast_to(arange(length, {.device = device}), rows.shape()) : rows;
  Array result = empty(rows.shape(), {values.dtype(), device});
  const Array places = api::positions_along(0, 2, rows.shape()[0], device) * length + ranks;
  api::permute(result, places, values);
  return result;
}

Array sort(std::string_view name, const Array& x, const SortOptions& options, bool wants_positions) {
  const int axis = api::normalize_axis(name, options.axis, x.ndim());
  if (x.size() == 0) return empty(x.shape(), {wants_positions ? int64 : x.dtype(), x.device()});
  const std::int64_t length = x.shape()[axis];
  const Array along = moveaxis(x, axis, -1), rows = as_rows(api::with_plain_bools(along), x.dtype(), length);
  Array sorted;
  if (length <= longest_short_row) {
    sorted = sort_short_rows(rows, options.descending, wants_positions);
  } else {
    Sorter sorter(rows, options.descending, length < std::int64_t{1} << 31 ? int32 : int64);
    sorter.sort(varying_bits(rows), wants_positions);
    sorted = wants_positions ? api::as_dtype(sorter.payload, int64) : sorter.keys;
  }
  return moveaxis(reshape(sorted, along.shape()), -1, axis);
}

}  // namespace

Array sort(const Array& x, const SortOptions& options) { return sort("sort", x, options, false); }
Array argsort(const Array& x, const SortOptions& options) { return sort("argsort", x, options, true); }

Array flatnonzero(const Array& x) {
  if (x.size() == 0) return empty(0, {int64, x.device()});
  return Sorter(as_rows(x, bool_, x.size()), /*descending=*/true, int64).select(nullptr);
}

Array api::compress(const Array& x, const Array& mask) {
  const Array values = as_rows(api::with_plain_bools(x), x.dtype(), x.size());
  return Sorter(as_rows(mask, bool_, x.size()), /*descending=*/true, x.dtype()).select(&values);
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
