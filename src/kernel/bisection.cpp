#include "kernel/bisection.hpp"

#include "kernel/memory.hpp"
#include "ops/operations.hpp"

namespace twinfold::kernel {
namespace {

using ir::Value;

class BisectionSchedule {
 public:
  explicit BisectionSchedule(const Bisection& search)
      : search_(search),
        lanes_(search.is_gpu ? 4 : 16),
        builder_(search.is_gpu ? Bisection::group_share / lanes_ : 1) {}

  ir::Program build() && {
    const Value first = builder_.group_index() * Bisection::group_share;
    if (search_.is_gpu) {
      // The threads take turns, so that their loads and stores coalesce.
      const Value position = first + convert(builder_.thread_index(), int64) +
                             builder_.lane_numbers(int64, lanes_) * (Bisection::group_share / lanes_);
      search_at(position, position < value_count_);
    } else {
      builder_.loop(first, minimum(first + Bisection::group_share, value_count_), lanes_,
                    [&](Value position) {
                      search_at(position, builder_.lane_numbers(int64, lanes_) < value_count_ - position);
                    });
    }
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }
  ir::Access at(Value address, DType dtype, Value mask = {}) const {
    return {address, search_.is_gpu ? itemsize(dtype) : 1, ir::Space::global, mask};
  }
  Value load(DType dtype, Value address, Value mask = {}) const {
    return load_values({dtype, lanes_}, at(address, dtype, mask));
  }

  Value comes_before(Value found, Value value) const {
    const DType dtype = promote_types(found.dtype(), value.dtype());
    if (is_floating(dtype) && is_integer(found.dtype()) && is_integer(value.dtype())) {
      // One is signed and the other a uint64, and a float would round them.
      const Value as_unsigned = comes_before(convert(found, uint64), convert(value, uint64));
      return is_signed(found.dtype()) ? as_unsigned | (found < 0) : as_unsigned & (value >= 0);
    }
    found = ops::cast(found, dtype);
    value = ops::cast(value, dtype);
    const auto is_nan = [](Value x) { return ops::build(Operation::isnan, std::array{x}); };
    if (search_.counts_equal)
      return ops::build(Operation::less_equal, std::array{found, value}) | is_nan(value);
    return ops::build(Operation::less, std::array{found, value}) | (is_nan(value) & ~is_nan(found));
  }

  void search_at(Value position, Value is_real) {
    const Value values =
        load(search_.value_dtype, values_ + position * itemsize(search_.value_dtype), is_real);
    const Value stride =
        search_.is_dense ? builder_.constant(int64, itemsize(search_.table_dtype)) : table_stride_;
    const auto passes = [&](Value index) {
      return comes_before(load(search_.table_dtype, table_ + index * stride), values);
    };
    // Each count stays within [low, low + length].
    const ir::Variable length(table_length_), low(builder_.constant(int64, 0, lanes_));
    builder_.loop_while([&] { return length.get() > 1; },
                        [&] {
                          const Value half = length.get() >> 1, middle = low.get() + half;
                          low.set(select(passes(middle), middle, low.get()));
                          length.set(length.get() - half);
                        });
    const Value counts = low.get() + convert(passes(low.get()), int64);
    builder_.store(counts, at(counts_ + position * 8, int64, is_real));
  }

  const Bisection search_;
  /// Independent searches hide the latency of each other's loads.
  const int lanes_;
  ir::Builder builder_;
  const Value table_length_ = word(), table_stride_ = word(), value_count_ = word();
  const Value table_ = word(), values_ = word(), counts_ = word();
};

}  // namespace

ir::Program schedule(const Bisection& search) { return BisectionSchedule(search).build(); }

}  // namespace twinfold::kernel
