#include "kernel/selection.hpp"

#include "core/bits.hpp"
#include "kernel/ragged.hpp"
#include "kernel/tree.hpp"

namespace twinfold::kernel {
namespace {

using ir::Space;
using ir::Value;
using Step = Selection::Step;

constexpr int cpu_lanes = 64, gpu_lanes = 16, gpu_threads = 256;

/// A group walks its tile a chunk at a time, in which each thread has a run of adjacent lanes.
class SelectionSchedule {
 public:
  explicit SelectionSchedule(const Selection& selection)
      : selection_(selection),
        lanes_(selection.is_gpu ? gpu_lanes : cpu_lanes),
        threads_(selection.is_gpu ? gpu_threads : 1),
        builder_(threads_) {}

  ir::Program build() && {
    const bool counts = selection_.step == Step::count;
    const ir::Variable count(counts ? builder_.constant(int64, 0) : count_before_tile());
    const Value begin = builder_.group_index() * tile_length_;
    builder_.loop(begin, minimum(begin + tile_length_, length_), threads_ * lanes_, [&](Value chunk) {
      const Value is_set = mask_at(chunk + convert(thread_, int64) * lanes_);
      if (counts)
        count.set(count.get() + convert(count_of(is_set), int64));
      else
        selection_.is_gpu ? move_together(chunk, is_set, count) : move_alone(chunk, is_set, count);
    });
    if (counts)
      builder_.store(team_sum(count.get()),
                     {counts_ + builder_.group_index() * 8, 8, Space::global, thread_ == 0});
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }
  static Value sum(Value x, int lanes) { return Reduction{Operation::add, x.dtype()}.fold_lanes(x, lanes); }
  Value count_of(Value is_set) const { return convert(sum(convert(is_set, uint8), lanes_), int32); }
  Value team_sum(Value x) const { return team_.fold({Operation::add, int64}, x, 1); }

  Value mask_at(Value first) {
    return Ragged{first, length_}.load({uint8, lanes_}, {mask_ + first, selection_.alignment}) != 0;
  }

  Value count_before_tile() {
    const ir::Variable count(builder_.constant(int64, 0));
    builder_.loop(convert(thread_, int64), builder_.group_index(), threads_, [&](Value tile) {
      count.set(count.get() + builder_.load({int64}, {counts_ + tile * 8, 8}));
    });
    return team_sum(count.get());
  }

  /// So many adjacent elements.
  void move(Value position, Value place, int lanes = 1) {
    const int bytes = itemsize(selection_.dtype), alignment = selection_.is_gpu ? bytes : 1;
    const Value result =
        selection_.step == Step::move_positions
            ? position + builder_.lane_numbers(int64, lanes)
            : builder_.load({selection_.dtype, lanes}, {values_ + position * bytes, alignment});
    builder_.store(result, {results_ + place * bytes, alignment});
  }

  /// Packs the lanes into a word, and visits its set bits, or moves them together if all are set.
  void move_alone(Value chunk, Value is_set, const ir::Variable& place) {
    const Value halves =
        convert(sum(convert(is_set, uint32) << (builder_.lane_numbers(uint32, lanes_) & 31), 32), uint64);
    const ir::Variable left(slice(halves, 0, 1) | slice(halves, 1, 1) << 32);
    builder_.when((~left.get() == 0) & (place.get() + lanes_ <= total_), [&] {
      move(chunk, place.get(), lanes_);
      place.set(place.get() + lanes_);
      left.set(0);
    });
    builder_.loop_while([&] { return (left.get() != 0) & (place.get() < total_); },
                        [&] {
                          const Value bits = left.get();
                          move(chunk + bitcast(trailing_zeros(bits), int64), place.get());
                          place.set(place.get() + 1);
                          left.set(bits & (bits - 1));
                        });
  }

  /// Lists the chunk's set elements in the group's scratch, so that neighbouring threads can write
  /// neighbouring results. The next chunk's scan has a barrier, which keeps it from the list until all have
  /// read it.
  void move_together(Value chunk, Value is_set, const ir::Variable& place) {
    const Value list = builder_.scratch(Space::group, threads_ * lanes_ * 2);
    const auto entry = [&](Value number, Value mask) {
      return ir::Access{list + convert(number * 2, int64), 2, Space::group, mask};
    };
    const Value own = count_of(is_set);
    const auto [running, total] = team_.scan({Operation::add, int32}, own, 1, 1);
    Value next = running - own;
    for (int lane = 0; lane < lanes_; ++lane) {
      builder_.store(convert(thread_ * lanes_ + lane, uint16), entry(next, slice(is_set, lane, 1)));
      next = next + convert(slice(is_set, lane, 1), int32);
    }
    builder_.barrier();

    const Value first = place.get(), kept = convert(minimum(convert(total, int64), total_ - first), int32);
    builder_.loop(thread_, kept, threads_, [&](Value number) {
      move(chunk + convert(builder_.load({uint16}, entry(number, {})), int64),
           first + convert(number, int64));
    });
    place.set(minimum(first + convert(total, int64), total_));
  }

  const Selection selection_;
  const int lanes_, threads_;
  ir::Builder builder_;
  const Value length_ = word(), tile_length_ = word(), total_ = word();
  const Value mask_ = word(), counts_ = word(), values_ = word(), results_ = word();
  const Value thread_ = builder_.thread_index();
  const Team team_{builder_, threads_, 1};
};

}  // namespace

std::int64_t selection_tile_length(std::int64_t length, const Machine& machine) {
  // A multiprocessor holds eight of these groups, and less work would not repay a CPU's thread.
  const std::int64_t step = machine.is_gpu ? gpu_threads * gpu_lanes : 1 << 14;
  return ceil_div(length, step * (machine.is_gpu ? 8 : 4) * machine.processors) * step;
}

ir::Program schedule(const Selection& selection) { return SelectionSchedule(selection).build(); }

}  // namespace twinfold::kernel
