#include "kernel/radix.hpp"

#include <algorithm>

#include "core/bits.hpp"
#include "kernel/ragged.hpp"
#include "kernel/sort_key.hpp"
#include "kernel/tree.hpp"

namespace twinfold::kernel {
namespace {

using ir::Space;
using ir::Value;
using Payload = RadixPass::Payload;

/// A GPU thread's keys. Its count of a digit then fits four bits, and an odd stride spreads over the banks.
constexpr int items = 15;

/// What both machines' kernels start from.
class Pass {
 public:
  explicit Pass(const RadixPass& pass)
      : pass_(pass), builder_(std::max(pass.warps * warp_size, 1), pass.warps == 0 ? 1 : 16 / pass.warps) {}

 protected:
  Value word() { return builder_.parameter(int64); }

  Value digit_of(Value bits) const {
    const Value key = sort_key(bits, pass_.dtype, flip_);
    return convert((key >> convert(shift_, key.dtype())) & (digits_ - 1), int32);
  }

  ir::Access at(Value array, DType dtype, Value position, Value mask = {}) const {
    return {array + (row_ * length_ + position) * itemsize(dtype), pass_.warps == 0 ? 1 : itemsize(dtype),
            Space::global, mask};
  }
  Value key_at(Value position, Value mask = {}) {
    return builder_.load({bits_}, at(keys_, bits_, position, mask));
  }
  Value payload_at(Value position, Value mask = {}) {
    if (pass_.payload == Payload::made) return convert(position, pass_.position_dtype);
    return builder_.load({pass_.position_dtype}, at(payload_, pass_.position_dtype, position, mask));
  }

  Value entry(Value digit) const {
    return table_ + ((row_ * digits_ + convert(digit, int64)) * tiles_ + tile_) * 8;
  }
  /// Where this tile's first key with the digit goes.
  Value start_of(Value digit) {
    return builder_.load({int64}, {entry(digit) - 8, 8, Space::global, (digit != 0) | (tile_ != 0)});
  }

  const RadixPass pass_;
  const DType bits_ = unsigned_like(pass_.dtype);
  const int digits_ = 1 << pass_.digit_bits();
  ir::Builder builder_;
  const Value length_ = word(), tiles_ = word(), tile_length_ = word(), shift_ = word(), flip_ = word();
  const Value keys_ = word(), payload_ = word(), table_ = word(), moved_keys_ = word(),
              moved_payload_ = word();
  const Value row_ = builder_.group_index() / tiles_, tile_ = builder_.group_index() - row_ * tiles_;
  const Value begin_ = tile_ * tile_length_, end_ = minimum(begin_ + tile_length_, length_);
};

/// One thread walks a long tile, with a counter for each digit.
class OnCpu : Pass {
 public:
  using Pass::Pass;

  ir::Program build() && {
    const Value counters = builder_.scratch(Space::local, digits_ * 8);
    const auto counter = [&](Value digit) {
      return ir::Access{counters + convert(digit, int64) * 8, 8, Space::local};
    };
    const auto for_each_digit = [&](const std::function<void(Value)>& body) {
      builder_.loop(0, builder_.constant(int32, digits_), 1, body);
    };
    const auto count = [&](Value lane) {
      const ir::Access own = counter(builder_.load({int32}, {digits_of_block_ + lane * 4, 4, Space::local}));
      const Value earlier = builder_.load({int64}, own);
      builder_.store(earlier + 1, own);
      return earlier;
    };
    if (pass_.only_counts || pass_.counts_itself) {
      for_each_digit([&](Value digit) { builder_.store(builder_.constant(int64, 0), counter(digit)); });
      for_each_block([&](Value first) { for_each_lane(first, count); });
    }
    if (pass_.only_counts) {
      for_each_digit(
          [&](Value digit) { builder_.store(builder_.load({int64}, counter(digit)), {entry(digit), 8}); });
      return std::move(builder_).finish();
    }
    const ir::Variable total(builder_.constant(int64, 0));
    for_each_digit([&](Value digit) {
      const Value start = pass_.counts_itself ? total.get() : start_of(digit);
      if (pass_.counts_itself) total.set(start + builder_.load({int64}, counter(digit)));
      builder_.store(start, counter(digit));
    });
    const Value places = builder_.scratch(Space::local, block * 8);
    const auto place_of = [&](Value lane) { return ir::Access{places + lane * 8, 8, Space::local}; };
    // In one loop, each counter's load could wait for the address of the move before it.
    for_each_block([&](Value first) {
      for_each_lane(first, [&](Value lane) { builder_.store(count(lane), place_of(lane)); });
      for_each_lane(first, [&](Value lane) {
        const Value position = first + lane, place = builder_.load({int64}, place_of(lane));
        if (pass_.moves_keys) builder_.store(key_at(position), at(moved_keys_, bits_, place));
        if (pass_.payload != Payload::none)
          builder_.store(payload_at(position), at(moved_payload_, pass_.position_dtype, place));
      });
    });
    return std::move(builder_).finish();
  }

 private:
  /// Finding a block's digits at once leaves little to do for each key by itself.
  void for_each_block(const std::function<void(Value first)>& body) {
    builder_.loop(begin_, end_, block, [&](Value first) {
      const Value keys = Ragged{first, end_}.load({bits_, block}, at(keys_, bits_, first));
      builder_.store(digit_of(keys), {digits_of_block_, 4, Space::local});
      body(first);
    });
  }

  void for_each_lane(Value first, const std::function<void(Value)>& body) {
    const Value count = minimum(end_ - first, block), whole = count & -unrolled;
    builder_.loop(0, whole, unrolled, [&](Value lane) {
      for (int next = 0; next < unrolled; ++next) body(lane + next);
    });
    builder_.loop(whole, count, 1, body);
  }

  static constexpr int block = 64, unrolled = 4;
  const Value digits_of_block_ = builder_.scratch(Space::local, block * 4);
};

/// A group sorts its tile in its scratch, so that it can write each digit's keys as one run. Sixteen counts
/// travel as the 16-bit fields of four words.
class OnGpu : Pass {
 public:
  using Pass::Pass;

  ir::Program build() && {
    pass_.only_counts ? count() : move();
    return std::move(builder_).finish();
  }

 private:
  static constexpr int words = 4;

  /// The place within the tile of a thread's item, when the threads take turns.
  Value striped(int item) const { return thread_ + item * threads_; }
  Value in_row(Value place) const { return begin_ + convert(place, int64); }

  Value nibble(Value digit) const { return convert(digit * 4, uint64); }
  Value one_more(Value counts, Value digit, Value is_real) const {
    return counts + (convert(is_real, uint64) << nibble(digit));
  }

  Team::Scanned scan(Value counts) {
    Value fields = (broadcast(counts, words) >> builder_.lane_numbers(uint64, words) * 16) & 0xffff;
    fields = (fields | fields << 24) & 0x000000ff000000ff;
    fields = (fields | fields << 12) & 0x000f000f000f000f;
    const auto [running, totals] = team_.scan({Operation::add, uint64}, fields, 1, 1);
    return {running - fields, totals};
  }

  static Value field(Value fields, Value digit) {
    const auto pick = [&](int first) {
      return select((digit & 4) != 0, slice(fields, first + 1, 1), slice(fields, first, 1));
    };
    return convert(select((digit & 8) != 0, pick(2), pick(0)) >> convert((digit & 3) * 16, uint64), int32) &
           0xffff;
  }

  /// For each digit, the count of smaller ones.
  Value before_each(Value totals) {
    constexpr std::uint64_t ones = 0x0001000100010001;
    std::vector<Value> sums;
    Value carried = builder_.constant(uint64, 0);
    for (int i = 0; i < words; ++i) {
      const Value own = slice(totals, i, 1), running = (own + carried) * ones;
      sums.push_back(running - own);
      carried = running >> 48;
    }
    return concatenate(sums);
  }

  void count() {
    Value counts = builder_.constant(uint64, 0);
    for (int item = 0; item < items; ++item) {
      const Value is_real = striped(item) < filled_;
      counts = one_more(counts, digit_of(key_at(in_row(striped(item)), is_real)), is_real);
    }
    builder_.store(convert(field(scan(counts).totals, thread_), int64),
                   {entry(thread_), 8, Space::global, thread_ < digits_});
  }

  void move() {
    const Value staged = builder_.scratch(Space::group, items * threads_ * itemsize(bits_)),
                sources = builder_.scratch(Space::group, items * threads_ * 2),
                starts = builder_.scratch(Space::group, digits_ * 8);
    const auto in = [&](Value array, DType dtype, Value place, Value mask = {}) {
      return ir::Access{array + convert(place * itemsize(dtype), int64), itemsize(dtype), Space::group, mask};
    };
    std::array<Value, items> keys;
    for (int item = 0; item < items; ++item)
      keys[item] = key_at(in_row(striped(item)), striped(item) < filled_);
    for (int item = 0; item < items; ++item) builder_.store(keys[item], in(staged, bits_, striped(item)));
    builder_.barrier();

    // Each thread ranks a run of adjacent keys, which keeps the sort stable.
    Value counts = builder_.constant(uint64, 0);
    std::array<Value, items> digits, ranks;
    for (int item = 0; item < items; ++item) {
      const Value place = thread_ * items + item;
      digits[item] = digit_of(builder_.load({bits_}, in(staged, bits_, place)));
      ranks[item] = convert(counts >> nibble(digits[item]), int32) & 15;
      counts = one_more(counts, digits[item], place < filled_);
    }
    const auto [earlier, totals] = scan(counts);
    const Value bases = before_each(totals), firsts = bases + earlier;
    builder_.when(thread_ < digits_, [&] {
      builder_.store(start_of(thread_) - convert(field(bases, thread_), int64), in(starts, int64, thread_));
    });
    for (int item = 0; item < items; ++item) {
      const Value place = thread_ * items + item;
      builder_.store(convert(place, uint16),
                     in(sources, uint16, field(firsts, digits[item]) + ranks[item], place < filled_));
    }
    builder_.barrier();

    std::array<Value, items> places, payloads;
    for (int item = 0; item < items; ++item) {
      const Value is_real = striped(item) < filled_;
      const Value source =
          convert(builder_.load({uint16}, in(sources, uint16, striped(item), is_real)), int32);
      keys[item] = builder_.load({bits_}, in(staged, bits_, source));
      places[item] =
          builder_.load({int64}, in(starts, int64, digit_of(keys[item]))) + convert(striped(item), int64);

      if (pass_.payload != Payload::none) payloads[item] = payload_at(in_row(source), is_real);
    }
    for (int item = 0; item < items; ++item) {
      const Value is_real = striped(item) < filled_;
      if (pass_.moves_keys) builder_.store(keys[item], at(moved_keys_, bits_, places[item], is_real));
      if (payloads[item])
        builder_.store(payloads[item], at(moved_payload_, pass_.position_dtype, places[item], is_real));
    }
  }

  const int threads_ = pass_.warps * warp_size;
  Team team_{builder_, threads_, words};
  const Value thread_ = builder_.thread_index(), filled_ = convert(end_ - begin_, int32);
};

}  // namespace

std::int64_t tile_radix(RadixPass& pass, std::int64_t length, const Machine& machine) {
  // A CPU's row of one tile needs no table.
  if (!machine.is_gpu)
    return length < 1 << 16 ? length
                            : std::max<std::int64_t>(ceil_div(length, 4 * machine.processors), 1 << 14);
  pass.warps = length <= std::int64_t{2} * items * warp_size ? 1 : 8;
  return items * pass.warps * warp_size;
}

ir::Program schedule(const RadixPass& pass) {
  return pass.warps != 0 ? OnGpu(pass).build() : OnCpu(pass).build();
}

}  // namespace twinfold::kernel
