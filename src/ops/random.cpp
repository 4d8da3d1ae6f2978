// Random bits as a function of a position, a key and a draw, all of them uint64.
//
// A draw is the stream of Philox blocks whose counters are (0, draw), (1, draw) and so on, with the low half
// of every 64-bit number first.
#include <vector>

#include "core/bits.hpp"
#include "ops/formulas.hpp"
#include "ops/philox.hpp"

namespace twinfold::ops {
namespace {

Value low_half(Value x) { return convert(x, uint32); }
Value high_half(Value x) { return convert(x >> 32, uint32); }
Value join(Value low, Value high) { return convert(low, uint64) | convert(high, uint64) << 32; }

/// A block, as four uint32 or two uint64.
std::vector<Value> block(Value number, Value key, Value draw, DType dtype) {
  const auto words = philox<Value>({low_half(number), high_half(number), low_half(draw), high_half(draw)},
                                   {low_half(key), high_half(key)});
  if (dtype == uint32) return {words.begin(), words.end()};
  return {join(words[0], words[1]), join(words[2], words[3])};
}

int items_in_block(DType dtype) { return 16 / itemsize(dtype); }

/// An item of the stream, from a block of the lane's own.
Value item_alone(Value position, Value key, Value draw, DType dtype) {
  const int count = items_in_block(dtype);
  const std::vector<Value> items = block(position >> floor_log2(count), key, draw, dtype);
  const Value place = convert(position, dtype) & (count - 1);
  Value item = items[0];
  for (int i = 1; i < count; ++i) item = select(place == i, items[static_cast<std::size_t>(i)], item);
  return item;
}

/// The same. Neighbouring lanes nearly always want the items of one block in order, and then they share it.
Value item(Value position, Value key, Value draw, DType dtype) {
  const int lanes = position.lanes(), count = items_in_block(dtype), blocks = lanes / count;
  const auto alone = [&] { return item_alone(position, key, draw, dtype); };
  if (lanes % count != 0) return alone();

  const auto leaders = [&](Value x) { return slice(x, 0, blocks, count); };
  const auto of_leader = [&](Value x) {
    return shuffle(x, lanes, [&](int lane) { return lane - lane % count; });
  };
  const Value shared =
      interleave(block(leaders(position) >> floor_log2(count), leaders(key), leaders(draw), dtype));
  const Value place = position.builder().lane_numbers(uint64, lanes) & (count - 1);
  const Value expected = (of_leader(position) & -count) | place;
  return select_rarely(((position ^ expected) | (key ^ of_leader(key)) | (draw ^ of_leader(draw))) != 0,
                       alone, shared);
}

}  // namespace

Value random_bits32(Value x, Value y, Value z) { return convert(item(x, y, z, uint32), uint64); }
Value random_bits64(Value x, Value y, Value z) { return item(x, y, z, uint64); }

Value random_below(Value x, Value y, Value z) {
  // The whole part of z times a uniform fraction of endless precision, so there is no bias at all.
  // Successive draws give the fraction's words, and a further one is needed only while it could carry.
  const Value word = item(x, y, like(x, 0), uint64);
  const auto could_carry = [&](Value fraction) { return fraction > -z; };
  const ir::Variable whole(multiply_high(word, z)), fraction(word * z), draw(x.builder().constant(uint64, 1));
  x.builder().loop_while([&] { return any_lane(could_carry(fraction.get())); },
                         [&] {
                           const Value is_open = could_carry(fraction.get());
                           const Value next = item_alone(x, y, draw.get(), uint64);
                           const Value sum = fraction.get() + multiply_high(next, z);
                           whole.set(whole.get() + convert(is_open & (sum < fraction.get()), uint64));
                           fraction.set(select(is_open & (sum == all_bits(uint64)), next * z, 0));
                           draw.set(draw.get() + 1);
                         });
  return whole.get();
}

}  // namespace twinfold::ops
