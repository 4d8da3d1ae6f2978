// The one pairwise order, built across lanes, across the threads of a team, and across the turns of a loop.
#pragma once

#include <optional>

#include "ir/builder.hpp"
#include "kernel/tiling.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::kernel {

/// A reduction by `add`, `multiply`, `bitwise_or`, `minimum` or `maximum`.
struct Reduction {
  Operation operation;
  DType dtype;

  /// What pads a run to a power of two.
  ir::Value identity(ir::Builder& builder) const;
  ir::Value combine(ir::Value a, ir::Value b) const;
  /// Adds a sum's +0, and makes a lone NaN the result of arithmetic. Harmless on a partial result.
  ir::Value finish(ir::Value total) const;
  /// Whether every order gives the same bits.
  bool is_exact() const;

  /// Combines each run of `count` adjacent lanes into one.
  ir::Value fold_lanes(ir::Value x, int count, int register_lanes = 1) const;
  /// If it is exact, combines each such run into `kept` lanes, in no order.
  ir::Value narrow(ir::Value x, int count, int kept) const;
  /// Combines `count` rows, which lie one after another in the lanes, into one.
  ir::Value fold_rows(ir::Value x, int count) const;
  /// Running totals within each run of `count` values, which are `width` lanes each.
  ir::Value scan_lanes(ir::Value x, int count, int width = 1) const;
};

/// The threads that share a row.
class Team {
 public:
  /// Call outside any branch or loop. `rows` is the most that `fold` will be given.
  Team(ir::Builder& builder, int size, int rows);

  /// This thread's number in the team, as an int32.
  ir::Value member() const { return member_; }

  /// `x` holds `runs` lanes for each of some rows. Along a row they come in order of warp, then run, then
  /// thread. Every thread gets each row's total.
  ir::Value fold(const Reduction& reduction, ir::Value x, int runs) const;

  struct Scanned {
    ir::Value running, totals;
  };
  /// The running totals along such rows, where a run has `lanes` lanes.
  Scanned scan(const Reduction& reduction, ir::Value x, int runs, int lanes) const;

 private:
  ir::Value fold_in_warp(const Reduction& reduction, ir::Value x, int runs, int threads) const;
  /// Given each warp's value, thread i of every warp gets that of warp i, modulo their number.
  ir::Value meet(ir::Value x) const;

  int size_;
  ir::Value member_;
  ir::Value lane_in_warp_;
  /// Warps meet in two buffers by turns, so that one barrier a meeting is enough.
  ir::Value buffers_;
  std::int64_t buffer_bytes_;
  ir::Variable turn_;
};

/// Combines the values of successive turns like a binary counter: level k holds a finished subtree of 2^k
/// turns. It has room for `slots` independent lanes, of which a value takes a run.
class Stack {
 public:
  /// The lowest `register_levels` stay out of memory, and the next `group_levels` in the scratch of a GPU's
  /// group. Each value must then take all the slots.
  Stack(ir::Builder& builder, Reduction reduction, int levels, int slots, int register_levels = 0,
        int group_levels = 0);

  /// Adds the value of turn number `turn`, counted from 0.
  void push(ir::Value value, ir::Value turn, ir::Term first_slot = 0) const {
    push_from(0, value, turn, first_slot);
  }
  ir::Value total(int lanes, ir::Value turns, ir::Term first_slot = 0) const;
  /// The finished subtree at a level.
  ir::Value subtree(int lanes, ir::Value level, ir::Term first_slot = 0) const;

 private:
  void push_from(int level, ir::Value value, ir::Value turn, ir::Term first_slot) const;
  ir::Access at(int lanes, ir::Value level, ir::Term first_slot) const;
  /// A level in the group's scratch is cut into pieces, so that neighbouring threads' lie side by side.
  ir::Access piece_at(ir::Term level, int piece) const;
  ir::Value load_from_group(ir::Term level) const;
  void store_in_group(int level, ir::Value value) const;

  Reduction reduction_;
  std::int64_t level_bytes_;
  ir::Value address_;
  std::vector<ir::Variable> registers_;
  int group_levels_, piece_bytes_;
  ir::Value group_address_;
};

/// Enough for the chunks of the longest row.
inline constexpr int row_stack_levels = 56;

/// A team's reduction along some rows, a chunk at a time.
class RowTotals {
 public:
  RowTotals(ir::Builder& builder, const Team& team, const Tiling& tiling, Reduction reduction);

  const Reduction& reduction() const { return reduction_; }
  /// Takes this thread's tile of the chunk with that number.
  void add(ir::Value tile, ir::Value chunk);
  /// Each row's total, after so many chunks.
  ir::Value finish(ir::Value chunks) const;

 private:
  const Team& team_;
  const Tiling& tiling_;
  Reduction reduction_;
  ir::Value last_;
  std::optional<Stack> stack_;
  /// An exact reduction needs no order, so its lanes and threads meet only at the end.
  std::optional<ir::Variable> partial_;
};

/// Combines `x` with the subtrees that make up `count` earlier pieces, the nearest first. `subtree` gives the
/// one of 2^level pieces.
ir::Value after_subtrees(const Reduction& reduction, ir::Value x, ir::Value count,
                         const std::function<ir::Value(ir::Value level)>& subtree);

}  // namespace twinfold::kernel
