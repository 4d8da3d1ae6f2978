// Every comparison of this form of the network puts the lesser element first, so those that reach past the
// end of a row can be left out, and a row needs no padding to a power of two.
#include "kernel/network_sort.hpp"

#include <algorithm>

#include "kernel/ragged.hpp"
#include "kernel/sort_key.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

using ir::Space;
using ir::Value;

constexpr std::int64_t longest_row = 1 << 16;

/// It is signed, as a CPU's comparisons are, and holds the positions of any row that is sorted with them.
DType key_dtype(DType dtype) { return itemsize(dtype) == 1 ? int16 : signed_like(dtype); }

/// Keys, and perhaps the positions that they came from, which then break ties.
using Block = std::vector<Value>;

Block each(Block block, const std::function<Value(Value)>& change) {
  for (Value& part : block) part = change(part);
  return block;
}

/// Lane i of the result is lane `i ^ mask`.
Block partners(const Block& block, int mask) {
  return each(block, [&](Value x) { return shuffle(x, x.lanes(), [&](int lane) { return lane ^ mask; }); });
}

std::pair<Block, Block> in_order(const Block& a, const Block& b) {
  if (a.size() == 1) return {{minimum(a[0], b[0])}, {maximum(a[0], b[0])}};
  const Value swaps = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]));
  return {{select(swaps, b[0], a[0]), select(swaps, b[1], a[1])},
          {select(swaps, a[0], b[0]), select(swaps, a[1], b[1])}};
}

/// Orders each lane i with lane `i ^ mask`.
Block exchange_lanes(const Block& block, int mask) {
  auto [low, high] = in_order(block, partners(block, mask));
  const int lanes = block[0].lanes();
  for (std::size_t i = 0; i < low.size(); ++i)
    low[i] = shuffle(concatenate(std::array{low[i], high[i]}), lanes,
                     [&](int lane) { return lane < (lane ^ mask) ? lane : lanes + lane; });
  return low;
}

/// Sorts each run of `length` lanes, given that it is bitonic.
Block clean(Block block, int length) {
  for (int distance = length / 2; distance > 0; distance /= 2) block = exchange_lanes(block, distance);
  return block;
}

Block sorted(Block block) {
  for (int half = 1; half < block[0].lanes(); half *= 2)
    block = clean(exchange_lanes(block, 2 * half - 1), half);
  return block;
}

class NetworkSchedule {
 public:
  explicit NetworkSchedule(const NetworkSort& sort) : sort_(sort) {
    const std::int64_t bytes = (sort.merges ? longest_row : lanes_) * itemsize(key_);
    for (int part = 0; part < (sort.wants_positions ? 2 : 1); ++part)
      scratch_.push_back(builder_.scratch(Space::local, bytes));
  }

  ir::Program build() && {
    const Value first = builder_.group_index() * rows_per_group_;
    builder_.loop(first, minimum(first + rows_per_group_, rows_), 1, [&](Value row) { sort_row(row); });
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }

  ir::Access in_row(Value matrix, DType dtype, Value position) const {
    return {matrix + (row_start_ + position) * itemsize(dtype)};
  }
  ir::Access in_scratch(Value part, Value position) const {
    return {part + position * itemsize(key_), itemsize(key_), Space::local};
  }
  Block load(Value first) {
    return each(scratch_, [&](Value part) { return builder_.load({key_, lanes_}, in_scratch(part, first)); });
  }
  void store(const Block& block, Value first) {
    for (std::size_t i = 0; i < block.size(); ++i) builder_.store(block[i], in_scratch(scratch_[i], first));
  }

  Value key_of(Value bits) const {
    return convert(sort_key(bits, sort_.dtype, flip_) ^ sign_bit(key_), key_);
  }
  Value bits_of(Value key) const { return bits_of_sort_key(key ^ sign_bit(key_), sort_.dtype, flip_); }

  void for_each_block(const std::function<void(Value first)>& body) {
    sort_.merges ? builder_.loop(0, length_, lanes_, body) : body(builder_.constant(int64, 0));
  }

  void sort_row(Value row) {
    row_start_ = row * length_;
    const bool may_lose_bits = is_floating(sort_.dtype) && !sort_.wants_positions;
    const ir::Variable loses_bits(builder_.constant(bool_, false));
    for_each_block([&](Value first) {
      const Ragged lanes{first, length_};
      const Value bits = lanes.load({bits_, lanes_}, in_row(keys_, bits_, first)), keys = key_of(bits);
      if (may_lose_bits) loses_bits.set(loses_bits.get() | any_lane(bits_of(keys) != bits));
      Block block{select(lanes.mask(keys.type()), keys, highest_of(key_))};
      if (sort_.wants_positions) block.push_back(convert(first, key_) + builder_.lane_numbers(key_, lanes_));
      store(sorted(block), first);
    });
    if (sort_.merges) merge_blocks();
    for_each_block([&](Value first) {
      const Block block = load(first);
      const Value results = sort_.wants_positions ? convert(block[1], int64) : bits_of(block[0]);
      Ragged{first, length_}.store(results, in_row(results_, results.dtype(), first));
    });
    if (!may_lose_bits) return;
    builder_.when(loses_bits.get(), [&] {
      restore_bits(key_of(builder_.constant(bits_, 0)));
      restore_bits(key_of(builder_.constant(bits_, all_bits(bits_))));
    });
  }

  void merge_blocks() {
    const ir::Variable half(builder_.constant(int64, lanes_));
    builder_.loop_while([&] { return half.get() < length_; },
                        [&] {
                          merge_runs(half.get());
                          half.set(half.get() * 2);
                        });
  }

  void merge_runs(Value half) {
    exchange_blocks(half, 2 * half - lanes_, lanes_ - 1);
    const ir::Variable distance(half >> 1);
    builder_.loop_while([&] { return distance.get() >= lanes_; },
                        [&] {
                          exchange_blocks(distance.get(), distance.get(), 0);
                          distance.set(distance.get() >> 1);
                        });
    for_each_block([&](Value first) { store(clean(load(first), lanes_), first); });
  }

  /// Orders each element whose position has `bit` set with the one at its position `^ block_mask ^
  /// lane_mask`.
  void exchange_blocks(Value bit, Value block_mask, int lane_mask) {
    const ir::Variable next(bit);
    builder_.loop_while([&] { return next.get() < length_; },
                        [&] {
                          const Value upper = next.get(), lower = upper ^ block_mask;
                          const auto [low, high] = in_order(load(lower), partners(load(upper), lane_mask));
                          store(low, lower);
                          store(partners(high, lane_mask), upper);
                          next.set((upper + lanes_) | bit);
                        });
  }

  /// Both zeros have one key, and so have all NaNs. This writes the elements with such a key in their order.
  void restore_bits(Value key) {
    const ir::Variable place(builder_.constant(int64, 0));
    builder_.loop(0, length_, 1, [&](Value position) {
      const Value bits = builder_.load({bits_}, in_row(keys_, bits_, position));
      builder_.when(key_of(bits) == key, [&] {
        builder_.loop_while([&] { return builder_.load({key_}, in_scratch(scratch_[0], place.get())) < key; },
                            [&] { place.set(place.get() + 1); });
        builder_.store(bits, in_row(results_, bits_, place.get()));
        place.set(place.get() + 1);
      });
    });
  }

  const NetworkSort sort_;
  const int lanes_ = sort_.lanes;
  const DType bits_ = unsigned_like(sort_.dtype), key_ = key_dtype(sort_.dtype);
  ir::Builder builder_;
  const Value rows_ = word(), rows_per_group_ = word(), length_ = word(), flip_ = word();
  const Value keys_ = word(), results_ = word();
  /// The addresses of a block's parts, for the whole row.
  Block scratch_;
  Value row_start_;
};

}  // namespace

std::int64_t longest_network_row(DType dtype, bool wants_positions, const Machine& machine) {
  const int size = floor_log2(itemsize(dtype));
  if (wants_positions) return cpu_tuning.network_rows_with_positions[size] * machine.vector_bytes / 64;
  const auto& limits =
      machine.vector_bytes < 64 ? cpu_tuning.network_rows_without_avx512 : cpu_tuning.network_rows;
  return std::min<std::int64_t>(limits[size], longest_row);
}

NetworkSort network_sort_for(DType dtype, bool wants_positions, std::int64_t length, const Machine& machine) {
  // A block takes a quarter of the registers, of which there are 32 with AVX-512 and 16 without.
  const int vectors = (machine.vector_bytes < 64 ? 4 : 8) / (wants_positions ? 2 : 1);
  const int most = std::min(vectors * machine.vector_bytes / itemsize(key_dtype(dtype)), 128);
  const auto lanes = static_cast<int>(std::clamp<std::int64_t>(ceil_pow2(length), 4, most));
  return {dtype, wants_positions, static_cast<std::uint8_t>(lanes), length > lanes};
}

ir::Program schedule(const NetworkSort& sort) { return NetworkSchedule(sort).build(); }

}  // namespace twinfold::kernel
