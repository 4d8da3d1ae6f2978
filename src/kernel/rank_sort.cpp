#include "kernel/rank_sort.hpp"

#include "kernel/sort_key.hpp"

namespace twinfold::kernel {

ir::Program schedule(const RankSort& sort) {
  using ir::Value;
  ir::Builder builder(RankSort::group_share);
  const auto word = [&] { return builder.parameter(int64); };
  const Value elements = word(), length = word(), flip = word(), keys = word(), results = word();
  const Value element =
      builder.group_index() * RankSort::group_share + convert(builder.thread_index(), int64);
  builder.when(element < elements, [&] {
    const Value own = element % length;
    const auto at = [&](Value matrix, DType dtype, Value position) {
      return ir::Access{matrix + (element - own + position) * itemsize(dtype), itemsize(dtype)};
    };
    const DType bits = unsigned_like(sort.dtype);
    const Value value = builder.load({bits}, at(keys, bits, own)), key = sort_key(value, sort.dtype, flip);
    const ir::Variable rank(builder.constant(int32, 0));
    builder.loop(0, length, 1, [&](Value position) {
      const Value other = sort_key(builder.load({bits}, at(keys, bits, position)), sort.dtype, flip);
      const Value is_earlier = convert(position, int32) < convert(own, int32);
      rank.set(rank.get() + convert((other < key) | ((other == key) & is_earlier), int32));
    });
    const Value result = sort.wants_positions ? own : value;
    builder.store(result, at(results, result.dtype(), convert(rank.get(), int64)));
  });
  return std::move(builder).finish();
}

}  // namespace twinfold::kernel
