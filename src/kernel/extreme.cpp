#include "kernel/extreme.hpp"

#include "core/bits.hpp"
#include "kernel/memory.hpp"
#include "kernel/tree.hpp"
#include "ops/operations.hpp"

namespace twinfold::kernel {
namespace {

using ir::Value;

constexpr int tile_vectors = 4, block_tiles = 16;

class ExtremeSchedule {
 public:
  explicit ExtremeSchedule(const Extreme& extreme)
      : dtype_(extreme.dtype),
        lanes_(extreme.lanes),
        negates_(is_floating(dtype_) && extreme.operation == Operation::maximum),
        reduction_{negates_ ? Operation::minimum : extreme.operation, dtype_ == bool_     ? uint8
                                                                      : dtype_ == float16 ? float32
                                                                                          : dtype_} {}

  ir::Program build() && {
    const Value first = builder_.group_index() * rows_per_group_;
    builder_.loop(first, minimum(first + rows_per_group_, row_count_), 1, [&](Value number) {
      const Value row = rows_ + number * row_stride_;
      const auto [block, rank] = best_block(row);
      builder_.store(search(row, block, rank), {positions_ + number * 8});
    });
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }

  /// The last tile starts early enough to be whole.
  Value start_of(Value tile) const { return minimum(tile, length_ - lanes_); }

  Value load(Value row, Value start) const {
    const Value x =
        ops::cast(load_values({dtype_, lanes_}, {row + start * itemsize(dtype_)}), reduction_.dtype);
    return negates_ ? -x : x;
  }

  Value rank_of(Value x) const {
    const bool is_maximum = reduction_.operation == Operation::maximum;
    return ops::build(is_maximum ? Operation::rank_upwards : Operation::rank_downwards, std::array{x});
  }

  /// Where it starts, and the rank of its extreme.
  std::pair<Value, Value> best_block(Value row) {
    const ir::Variable best(builder_.constant(int64, 0)),
        best_rank(builder_.constant(unsigned_like(reduction_.dtype), 0));
    builder_.loop(0, length_, block_tiles * lanes_, [&](Value block) {
      const ir::Variable partial(load(row, start_of(block)));
      builder_.loop(block + lanes_, minimum(block + block_tiles * lanes_, length_), lanes_, [&](Value tile) {
        partial.set(reduction_.combine(partial.get(), load(row, start_of(tile))));
      });
      const Value rank = rank_of(reduction_.fold_lanes(partial.get(), lanes_));
      best.set(select(rank > best_rank.get(), block, best.get()));
      best_rank.set(maximum(rank, best_rank.get()));
    });
    return {best.get(), best_rank.get()};
  }

  /// The first position from `block` on that has this rank. It is in the row even if someone has changed
  /// that.
  Value search(Value row, Value block, Value rank) {
    const auto matches = [&](Value tile) { return rank_of(load(row, start_of(tile))) == rank; };
    const ir::Variable tile(block);
    builder_.loop_while([&] { return ~any_lane(matches(tile.get())) & (tile.get() < length_); },
                        [&] { tile.set(tile.get() + lanes_); });
    const Value numbers =
        select(matches(tile.get()), builder_.lane_numbers(rank.dtype(), lanes_), lanes_ - 1);
    return start_of(tile.get()) +
           convert(Reduction{Operation::minimum, rank.dtype()}.fold_lanes(numbers, lanes_), int64);
  }

  const DType dtype_;
  const int lanes_;
  /// On x86, a minimum of floats takes half the instructions of a maximum.
  const bool negates_;
  const Reduction reduction_;
  ir::Builder builder_;
  const Value row_count_ = word(), rows_per_group_ = word(), row_stride_ = word(), length_ = word();
  const Value rows_ = word(), positions_ = word();
};

}  // namespace

Extreme extreme_for(Operation operation, DType dtype, std::int64_t length, const Machine& machine) {
  const int vector = machine.vector_bytes / itemsize(dtype), tile = tile_vectors * vector;
  return {operation, dtype, static_cast<std::int16_t>(length >= tile ? tile : length >= vector ? vector : 1)};
}

ir::Program schedule(const Extreme& extreme) { return ExtremeSchedule(extreme).build(); }

}  // namespace twinfold::kernel
