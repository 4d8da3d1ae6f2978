#include "kernel/tree.hpp"

#include <cmath>
#include <utility>

#include "core/bits.hpp"
#include "core/machine.hpp"
#include "kernel/memory.hpp"
#include "ops/operations.hpp"

namespace twinfold::kernel {

using ir::Value;

namespace {

/// Combines lanes `distance` apart, within each run of twice that many.
Value halve(const Reduction& reduction, Value x, int distance) {
  const auto half = [&](int shift) {
    return shuffle(x, x.lanes() / 2, [&](int lane) { return lane + lane / distance * distance + shift; });
  };
  const Value low = half(0);
  return reduction.combine(low, half(distance));
}

/// Makes one register of each two, by combining the lanes that differ in `bit`. The first register's results
/// take the lanes in which that bit is clear, so half of the operands stay where they are.
Value merge_registers(const Reduction& reduction, Value x, int bit, int register_lanes) {
  const auto operand = [&](int flip) {
    return shuffle(x, x.lanes() / 2, [&](int lane) {
      return (lane ^ flip) + (lane / register_lanes + ((lane & bit) != 0 ? 1 : 0)) * register_lanes;
    });
  };
  const Value staying = operand(0);
  return reduction.combine(staying, operand(bit));
}

/// Within each run of `2 * span` lanes, combines lane `left(i)` of `source` into each lane i of the second
/// half.
Value combine_into_second_halves(const Reduction& reduction, Value x, int span, Value source,
                                 const std::function<int(int)>& left) {
  const int lanes = x.lanes();
  const auto right = [&](int i) { return i + (i / span + 1) * span; };
  const Value carries = shuffle(source, lanes / 2, [&](int i) { return left(right(i)); });
  const Value combined = reduction.combine(carries, shuffle(x, lanes / 2, right));
  return shuffle(concatenate(std::array{x, combined}), lanes, [&](int lane) {
    return (lane & span) == 0 ? lane : lanes + lane / (2 * span) * span + lane % span;
  });
}

}  // namespace

Value Reduction::identity(ir::Builder& builder) const {
  if (operation != Operation::minimum && operation != Operation::maximum)
    return builder.constant(dtype, operation == Operation::multiply ? 1 : 0);
  if (dtype == bool_) return builder.constant(dtype, operation == Operation::minimum);
  // Conversion saturates, so this serves the integers too.
  return builder.constant(dtype, operation == Operation::minimum ? HUGE_VAL : -HUGE_VAL);
}

Value Reduction::combine(Value a, Value b) const { return ops::build(operation, std::array{a, b}); }

Value Reduction::finish(Value total) const {
  if (!is_floating(dtype)) return total;
  return operation == Operation::add ? total + 0 : canonical(total);
}

bool Reduction::is_exact() const {
  return !is_floating(dtype) || operation == Operation::minimum || operation == Operation::maximum;
}

Value Reduction::fold_lanes(Value x, int count, int register_lanes) const {
  if (is_exact()) return narrow(x, count, 1);
  // Once every bit has had its turn, a square of lanes has become one register, in order again.
  if (count >= register_lanes && x.lanes() >= register_lanes * register_lanes)
    for (int bit = 1; bit < register_lanes; bit *= 2, count /= 2)
      x = merge_registers(*this, x, bit, register_lanes);
  for (; count > 1; count /= 2) x = halve(*this, x, 1);
  return x;
}

Value Reduction::narrow(Value x, int count, int kept) const {
  // Combining halves needs no permutation until they share a register.
  for (; count > kept; count /= 2) x = halve(*this, x, count / 2);
  return x;
}

Value Reduction::fold_rows(Value x, int count) const {
  for (const int width = x.lanes() / count; x.lanes() > width;) x = halve(*this, x, width);
  return x;
}

Value Reduction::scan_lanes(Value x, int count, int width) const {
  for (int span = width; span < count * width; span *= 2)
    x = combine_into_second_halves(*this, x, span, x,
                                   [&](int lane) { return (lane & -span) - width + lane % width; });
  return x;
}

Team::Team(ir::Builder& builder, int size, int rows)
    : size_(size),
      member_(builder.thread_index() & (size - 1)),
      lane_in_warp_(builder.thread_index() & (warp_size - 1)),
      buffer_bytes_(std::int64_t{8} * rows * (size > warp_size ? size / warp_size : 0)),
      turn_(builder.constant(int64, 0)) {
  buffers_ = builder.scratch(ir::Space::group, 2 * buffer_bytes_);
}

Value Team::fold_in_warp(const Reduction& reduction, Value x, int runs, int threads) const {
  const int rows = x.lanes() / runs;
  const auto with_partner = [&](Value kept, Value sent, int step) {
    return reduction.combine(kept, exchange(sent, lane_in_warp_ ^ step));
  };
  // Partners split the lanes between them, so that n lanes cost n exchanges rather than 5n.
  // Lane i of thread t then stands for lane i * spread + t % spread.
  const int spread = std::min(x.lanes(), threads);
  for (int step = 1; step < spread; step *= 2) {
    const Value even = slice(x, 0, x.lanes() / 2, 2), odd = slice(x, 1, x.lanes() / 2, 2);
    const Value keeps_odd = (lane_in_warp_ & step) != 0;
    const Value kept = select(keeps_odd, odd, even);
    x = with_partner(kept, select(keeps_odd, even, odd), step);
  }
  for (int step = spread; step < threads; step *= 2) x = with_partner(x, x, step);
  for (int step = 1; step < std::min(runs, spread); step *= 2) x = with_partner(x, x, step);
  if (runs >= spread) return reduction.fold_lanes(x, runs / spread);

  std::vector<Value> totals;
  for (int row = 0; row < rows; ++row)
    totals.push_back(
        exchange(slice(x, row * runs / spread, 1), (lane_in_warp_ & -spread) + row * runs % spread));
  return concatenate(totals);
}

Value Team::fold(const Reduction& reduction, Value x, int runs) const {
  if (reduction.is_exact()) x = reduction.fold_lanes(x, std::exchange(runs, 1));
  x = fold_in_warp(reduction, x, runs, std::min(size_, warp_size));
  return size_ <= warp_size ? x : fold_in_warp(reduction, meet(x), 1, size_ / warp_size);
}

Value Team::meet(Value x) const {
  const int warps = size_ / warp_size, bytes = x.lanes() * itemsize(x.dtype());
  const Value buffer = buffers_ + turn_.get();
  turn_.set(turn_.get() ^ buffer_bytes_);
  const auto place = [&](Value warp) { return buffer + convert(warp * bytes, int64); };
  store_values(x, {place(member_ >> floor_log2(warp_size)), bytes, ir::Space::group, lane_in_warp_ == 0});
  x.builder().barrier();
  return load_values(x.type(), {place(lane_in_warp_ & (warps - 1)), bytes, ir::Space::group});
}

Team::Scanned Team::scan(const Reduction& reduction, Value x, int runs, int lanes) const {
  x = reduction.scan_lanes(x, lanes);
  Value totals = slice(x, lanes - 1, x.lanes() / lanes, lanes);
  const auto carry_if = [&](Value condition, Value carries) {
    carries = select(condition, carries, reduction.identity(x.builder()));
    x = reduction.combine(repeat_each(carries, x.lanes() / carries.lanes()), x);
  };
  for (int step = 1; step < std::min(size_, warp_size); step *= 2) {
    const Value others = exchange(totals, lane_in_warp_ ^ step);
    carry_if((lane_in_warp_ & step) != 0, others);
    totals = reduction.combine(totals, others);
  }
  for (int span = 1; span < runs; span *= 2) {
    const auto left = [&](int run) { return (run & -span) - 1; };
    x = combine_into_second_halves(reduction, x, span * lanes, totals,
                                   [&](int lane) { return left(lane / lanes); });
    totals = combine_into_second_halves(reduction, totals, span, totals, left);
  }
  totals = slice(totals, runs - 1, totals.lanes() / runs, runs);
  if (size_ > warp_size) totals = meet(totals);
  const Value warp = member_ >> floor_log2(warp_size);
  for (int step = 1; step < size_ / warp_size; step *= 2) {
    carry_if((warp & step) != 0, exchange(totals, warp ^ step));
    totals = reduction.combine(totals, exchange(totals, lane_in_warp_ ^ step));
  }
  return {x, totals};
}

Stack::Stack(ir::Builder& builder, Reduction reduction, int levels, int slots, int register_levels,
             int group_levels)
    : reduction_(reduction),
      level_bytes_(std::int64_t{slots} * itemsize(reduction.dtype)),
      address_(builder.scratch(ir::Space::local, levels * level_bytes_)),
      group_levels_(group_levels),
      piece_bytes_(static_cast<int>(std::min<std::int64_t>(level_bytes_, 16))) {
  if (group_levels > 0)
    group_address_ =
        builder.scratch(ir::Space::group, group_levels * level_bytes_ * builder.program().group_size) +
        convert(builder.thread_index() * piece_bytes_, int64);
  for (int level = 0; level < register_levels; ++level)
    registers_.emplace_back(broadcast(reduction.identity(builder), slots));
}

ir::Access Stack::at(int lanes, Value level, ir::Term first_slot) const {
  const int bytes = itemsize(reduction_.dtype);
  return {address_ + coerce(address_.builder(), first_slot, {int64}) * bytes + level * level_bytes_,
          std::min(lanes * bytes, ir::scratch_alignment), ir::Space::local};
}

ir::Access Stack::piece_at(ir::Term level, int piece) const {
  ir::Builder& builder = address_.builder();
  const Value before =
      (coerce(builder, level, {int64}) - std::ssize(registers_)) * level_bytes_ + piece * piece_bytes_;
  return {group_address_ + before * builder.program().group_size, piece_bytes_, ir::Space::group};
}

Value Stack::load_from_group(ir::Term level) const {
  std::vector<Value> pieces;
  for (int piece = 0; piece < level_bytes_ / piece_bytes_; ++piece)
    pieces.push_back(
        load_values({reduction_.dtype, piece_bytes_ / itemsize(reduction_.dtype)}, piece_at(level, piece)));
  return concatenate(pieces);
}

void Stack::store_in_group(int level, Value value) const {
  const int lanes = piece_bytes_ / itemsize(reduction_.dtype);
  for (int piece = 0; piece * lanes < value.lanes(); ++piece)
    store_values(slice(value, piece * lanes, lanes), piece_at(level, piece));
}

Value Stack::subtree(int lanes, Value level, ir::Term first_slot) const {
  ir::Access access = at(lanes, level, first_slot);
  const auto first_local = std::ssize(registers_) + group_levels_;
  if (first_local > 0) access.mask = level >= first_local;
  const ir::Variable loaded(load_values({reduction_.dtype, lanes}, access));
  if (group_levels_ > 0)
    level.builder().when((level >= std::ssize(registers_)) & (level < first_local),
                         [&] { loaded.set(load_from_group(level)); });
  Value value = loaded.get();
  for (int low = 0; low < std::ssize(registers_); ++low)
    value = select(level == low, registers_[low].get(), value);
  return value;
}

void Stack::push_from(int first_level, Value value, Value turn, ir::Term first_slot) const {
  ir::Builder& builder = value.builder();
  if (first_level < std::ssize(registers_) + group_levels_) {
    const bool is_in_registers = first_level < std::ssize(registers_);
    builder.when(
        (turn & 1 << first_level) == 0,
        [&] { is_in_registers ? registers_[first_level].set(value) : store_in_group(first_level, value); },
        [&] {
          const Value held = is_in_registers ? registers_[first_level].get() : load_from_group(first_level);
          push_from(first_level + 1, reduction_.combine(held, value), turn, first_slot);
        });
    return;
  }
  const ir::Variable carry(value), level(builder.constant(int64, first_level));
  builder.loop_while([&] { return (turn >> level.get() & 1) != 0; },
                     [&] {
                       const Value below =
                           load_values(value.type(), at(value.lanes(), level.get(), first_slot));
                       carry.set(reduction_.combine(below, carry.get()));
                       level.set(level.get() + 1);
                     });
  store_values(carry.get(), at(value.lanes(), level.get(), first_slot));
}

Value Stack::total(int lanes, Value turns, ir::Term first_slot) const {
  return after_subtrees(reduction_, broadcast(reduction_.identity(turns.builder()), lanes), turns,
                        [&](Value level) { return subtree(lanes, level, first_slot); });
}

RowTotals::RowTotals(ir::Builder& builder, const Team& team, const Tiling& tiling, Reduction reduction)
    : team_(team), tiling_(tiling), reduction_(reduction) {
  if (tiling.is_single_chunk) return;
  if (!reduction.is_exact()) {
    stack_.emplace(builder, reduction, row_stack_levels, tiling.rows);
    return;
  }
  const int kept = std::min(tiling.register_lanes(reduction.dtype), tiling.lanes);
  partial_.emplace(broadcast(reduction.identity(builder), tiling.rows * kept));
}

void RowTotals::add(Value tile, Value chunk) {
  if (partial_) {
    const Value so_far = partial_->get();
    return partial_->set(
        reduction_.combine(so_far, reduction_.narrow(tile, tiling_.width(), so_far.lanes() / tiling_.rows)));
  }
  last_ = team_.fold(reduction_,
                     reduction_.fold_lanes(tile, tiling_.lanes, tiling_.register_lanes(reduction_.dtype)),
                     tiling_.runs);
  if (stack_) stack_->push(last_, chunk);
}

Value RowTotals::finish(Value chunks) const {
  if (!partial_) return reduction_.finish(stack_ ? stack_->total(tiling_.rows, chunks) : last_);
  const Value lanes = partial_->get();
  return reduction_.finish(
      team_.fold(reduction_, reduction_.fold_lanes(lanes, lanes.lanes() / tiling_.rows), 1));
}

Value after_subtrees(const Reduction& reduction, Value x, Value count,
                     const std::function<Value(Value)>& subtree) {
  const ir::Variable result(x), bits(count);
  x.builder().loop_while([&] { return bits.get() != 0; },
                         [&] {
                           const Value left = bits.get();
                           result.set(reduction.combine(subtree(trailing_zeros(left)), result.get()));
                           bits.set(left & (left - 1));
                         });
  return result.get();
}

}  // namespace twinfold::kernel
