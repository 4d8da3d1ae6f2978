#include "kernel/rank_sort.hpp"

#include "kernel/sort_key.hpp"

namespace twinfold::kernel {
namespace {

using ir::Space;
using ir::Value;

constexpr std::int64_t longest_row = 512;

class RankSchedule {
 public:
  explicit RankSchedule(const RankSort& sort)
      : sort_(sort), builder_(sort.lanes == 0 ? RankSort::group_share : 1) {}

  ir::Program build() && {
    const Value first = builder_.group_index() * RankSort::group_share;
    if (sort_.lanes == 0)
      sort_element(first + convert(builder_.thread_index(), int64));
    else
      builder_.loop(first, minimum(first + RankSort::group_share, rows_), 1,
                    [&](Value row) { sort_row(row * length_); });
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }
  ir::Access at(Value array, DType dtype, Value position, Value mask = {}) const {
    return {array + position * itemsize(dtype), sort_.lanes == 0 ? itemsize(dtype) : 1, Space::global, mask};
  }
  Value key_of(Value bits) const { return sort_key(bits, sort_.dtype, flip_); }

  /// The ranks of the keys at consecutive positions of a row, whose other keys `key_at` gives.
  Value ranks_of(Value keys, Value first, const std::function<Value(Value)>& key_at) {
    const DType dtype = keys.dtype();
    const ir::Variable ranks(builder_.constant(dtype, 0, keys.lanes()));
    const auto count = [&](ir::Term begin, Value end,
                           const std::function<Value(Value other, Value position)>& comes_first) {
      builder_.loop(begin, end, 1, [&](Value position) {
        ranks.set(ranks.get() + convert(comes_first(key_at(position), position), dtype));
      });
    };
    const auto by_key_and_position = [&](Value other, Value position) {
      const Value own = convert(first, dtype) + builder_.lane_numbers(dtype, keys.lanes());
      return (other < keys) | ((other == keys) & (convert(position, dtype) < own));
    };
    if (sort_.lanes == 0) {
      count(0, length_, by_key_and_position);
      return ranks.get();
    }
    // Outside the lanes' own positions, one comparison settles it.
    const Value end = minimum(first + keys.lanes(), length_);
    count(0, first, [&](Value other, Value) { return keys < other; });
    ranks.set(convert(first, dtype) - ranks.get());
    count(first, end, by_key_and_position);
    count(end, length_, [&](Value other, Value) { return other < keys; });
    return ranks.get();
  }

  void move(Value row_start, Value position, Value rank) {
    const Value result =
        sort_.wants_positions ? position : builder_.load({bits_}, at(keys_, bits_, row_start + position));
    builder_.store(result, at(results_, result.dtype(), row_start + convert(rank, int64)));
  }

  void sort_element(Value element) {
    builder_.when(element < rows_ * length_, [&] {
      const Value position = element % length_, row_start = element - position;
      const auto key_at = [&](Value other) {
        return key_of(builder_.load({bits_}, at(keys_, bits_, row_start + other)));
      };
      move(row_start, position, ranks_of(key_at(position), position, key_at));
    });
  }

  void sort_row(Value row_start) {
    // A CPU compares signed lanes in one instruction.
    const DType wide = itemsize(bits_) == 8 ? int64 : int32;
    const std::int64_t bytes = (longest_row + sort_.lanes) * itemsize(wide);
    const Value keys = builder_.scratch(Space::local, bytes), ranks = builder_.scratch(Space::local, bytes);
    const auto in = [&](Value array, Value position) {
      return ir::Access{array + position * itemsize(wide), itemsize(wide), Space::local};
    };
    builder_.loop(0, length_, sort_.lanes, [&](Value first) {
      const Value is_real = builder_.lane_numbers(wide, sort_.lanes) < convert(length_ - first, wide);
      const Value key =
          key_of(builder_.load({bits_, sort_.lanes}, at(keys_, bits_, row_start + first, is_real)));
      builder_.store(bitcast(key ^ sign_bit(wide), wide), in(keys, first));
    });
    builder_.loop(0, length_, sort_.lanes, [&](Value first) {
      builder_.store(ranks_of(builder_.load({wide, sort_.lanes}, in(keys, first)), first,
                              [&](Value other) { return builder_.load({wide}, in(keys, other)); }),
                     in(ranks, first));
    });
    builder_.loop(0, length_, 1, [&](Value position) {
      move(row_start, position, builder_.load({wide}, in(ranks, position)));
    });
  }

  const RankSort sort_;
  const DType bits_ = unsigned_like(sort_.dtype);
  ir::Builder builder_;
  const Value rows_ = word(), length_ = word(), flip_ = word(), keys_ = word(), results_ = word();
};

}  // namespace

std::int64_t longest_ranked_row(DType dtype, const Machine& machine) {
  const int passes = itemsize(dtype);
  if (machine.is_gpu) return std::max(32, 24 * passes);
  // A wider key takes more passes, but as many more comparisons.
  return std::min<std::int64_t>(std::min(passes, 4) * machine.vector_bytes * 3, longest_row);
}

RankSort rank_sort_for(DType dtype, bool wants_positions, std::int64_t length, const Machine& machine) {
  const int native = machine.vector_bytes / std::max(itemsize(dtype), 4);
  const int lanes = machine.is_gpu                       ? 0
                    : length <= native                   ? native
                    : length <= std::int64_t{8} * native ? 2 * native
                                                         : 4 * native;
  return {dtype, wants_positions, static_cast<std::uint8_t>(lanes)};
}

ir::Program schedule(const RankSort& sort) { return RankSchedule(sort).build(); }

}  // namespace twinfold::kernel
