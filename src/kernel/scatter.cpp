#include "kernel/scatter.hpp"

#include "core/bits.hpp"
#include "ir/builder.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

using ir::Value;
using Order = Scatter::Order;
using Columns = Scatter::Columns;

class ScatterSchedule {
 public:
  explicit ScatterSchedule(const Scatter& scatter)
      : scatter_(scatter), builder_(scatter.is_gpu ? Scatter::group_share : 1) {}

  ir::Program build() && {
    const Value first = builder_.group_index() * Scatter::group_share;
    if (scatter_.is_gpu) {
      const Value element = first + convert(builder_.thread_index(), int64),
                  entry = scatter_.columns == Columns::one ? element : element / columns_;
      builder_.when(entry < entries_, [&] {
        const Row row = row_at(entry);
        builder_.when(row.is_written, [&] { write(row, element - entry * columns_); });
      });
    } else if (scatter_.order == Order::by_page) {
      write_in_turn(builder_.constant(int64, 0), entries_);
    } else {
      write_in_turn(first, minimum(first + Scatter::group_share, entries_));
    }
    return std::move(builder_).finish();
  }

 private:
  struct Row {
    Value source, destination, is_written;
  };

  Value word() { return builder_.parameter(int64); }
  int alignment(DType dtype) const { return scatter_.is_gpu ? itemsize(dtype) : 1; }

  Value load(DType dtype, Value array, Value position) {
    return builder_.load({dtype}, {array + position * itemsize(dtype), alignment(dtype)});
  }

  Row row_at(Value entry) {
    if (scatter_.order == Order::by_place) {
      const Value row = convert(load(int32, list_, entry), int64);
      return {values_ + row * row_bytes_, target_ + (lowest_place_ + entry) * step_bytes_, row >= 0};
    }
    const Value place = load(int64, list_, entry), destination = target_ + place * step_bytes_;
    return {values_ + entry * row_bytes_, destination,
            scatter_.is_gpu                    ? place != Scatter::skipped
            : scatter_.order == Order::by_page ? (destination >> 12 & (groups_ - 1)) == builder_.group_index()
                                               : builder_.constant(bool_, true)};
  }

  void write(const Row& row, Value column, int lanes = 1) {
    if (scatter_.columns == Columns::one) column = builder_.constant(int64, 0);
    const Value in_source = column * itemsize(scatter_.dtype),
                offset =
                    scatter_.columns == Columns::listed ? load(int64, column_offsets_, column) : in_source;
    builder_.store(
        builder_.load({scatter_.dtype, lanes}, {row.source + in_source, alignment(scatter_.dtype)}),
        {row.destination + offset, alignment(scatter_.dtype)});
  }

  void write_columns(const Row& row) {
    Value done = builder_.constant(int64, 0);
    if (scatter_.columns == Columns::adjacent) {
      const int lanes = vector_bytes / itemsize(scatter_.dtype);
      done = columns_ & -lanes;
      builder_.loop(0, done, lanes, [&](Value column) { write(row, column, lanes); });
    }
    builder_.loop(done, columns_, 1, [&](Value column) { write(row, column); });
  }

  void write_in_turn(Value begin, Value end) {
    if (scatter_.columns != Columns::one)
      return builder_.loop(begin, end, 1, [&](Value entry) {
        const Row row = row_at(entry);
        builder_.when(row.is_written, [&] { write_columns(row); });
      });
    const Value rest = end - ((end - begin) & (batch - 1));
    builder_.loop(begin, rest, batch, [&](Value entry) { write_elements(entry, batch); });
    builder_.loop(rest, end, 1, [&](Value entry) { write_elements(entry, 1); });
  }

  /// The loads come first, since a CPU may hold one back until the addresses of earlier stores are known.
  void write_elements(Value first, int count) {
    std::vector<std::pair<Value, Value>> moves;
    for (int i = 0; i < count; ++i) {
      Row row = row_at(first + i);
      // A branch would be taken at random.
      if (scatter_.order == Order::by_page)
        row.destination =
            select(row.is_written, row.destination, spare_ + builder_.group_index() * Scatter::spare_bytes);
      moves.emplace_back(builder_.load({scatter_.dtype}, {row.source}), row.destination);
    }
    for (const auto& [value, destination] : moves) builder_.store(value, {destination});
  }

  /// Four at a time are quicker within the cache, but a tenth slower outside it.
  static constexpr int batch = 2;
  static constexpr int vector_bytes = 32;
  const Scatter scatter_;
  ir::Builder builder_;
  const Value entries_ = word(), columns_ = word(), groups_ = word(), step_bytes_ = word(),
              lowest_place_ = word(), row_bytes_ = word();
  const Value target_ = word(), list_ = word(), column_offsets_ = word(), values_ = word(), spare_ = word();
};

}  // namespace

ir::Program schedule(const Scatter& scatter) { return ScatterSchedule(scatter).build(); }

std::int64_t claim_window(std::int64_t places, const Machine& machine) {
  const std::int64_t cached =
      std::max<std::int64_t>(machine.cache_bytes / gpu_tuning.claim_cache_parts / itemsize(int32), 1);
  return ceil_div(places, cached) <= gpu_tuning.claim_windows ? cached : places;
}

ir::Program schedule(const Claim& /*claim*/) {
  constexpr int lanes = 4, threads = Claim::group_share / lanes;
  ir::Builder builder(threads);
  const auto word = [&] { return builder.parameter(int64); };
  const Value rows = word(), groups = word(), lowest_place = word(), window = word(), list = word(),
              table = word();
  const Value number = builder.group_index() / groups;
  const Value row = (builder.group_index() - number * groups) * Claim::group_share +
                    convert(builder.thread_index(), int64) + builder.lane_numbers(int64, lanes) * threads;
  const Value places =
      builder.load(row.type(), {list + row * 8, 8, ir::Space::streaming, row < rows}) - lowest_place;
  const Value is_due = (row < rows) & (bitcast(places - number * window, uint64) < bitcast(window, uint64));
  for (int lane = 0; lane < lanes; ++lane)
    builder.raise(convert(slice(row, lane, 1), int32),
                  {table + slice(places, lane, 1) * 4, 4, ir::Space::global, slice(is_due, lane, 1)});
  return std::move(builder).finish();
}

}  // namespace twinfold::kernel
