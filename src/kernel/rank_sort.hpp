// A stable sort of short rows, in which each element goes to the count of those that come before it.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

struct RankSort {
  DType dtype = bool_;
  /// If so, the results are the elements' int64 positions in their rows.
  bool wants_positions = false;
  /// How many of a row's elements a CPU ranks at once. It is 0 on a GPU, where each has a thread.
  std::uint8_t lanes = 0;

  /// What a group takes: rows on a CPU, and elements on a GPU.
  static constexpr int group_share = 256;
};

/// The kernel's words, in their order. Both matrices are dense. See `sort_key` for `flip`.
struct RankSortArguments {
  std::int64_t rows, length, flip;
  const std::byte *keys, *results;
};

/// Up to this length, comparing all pairs costs less than a table of digits for each row and pass.
std::int64_t longest_ranked_row(DType dtype, const Machine& machine);
RankSort rank_sort_for(DType dtype, bool wants_positions, std::int64_t length, const Machine& machine);
ir::Program schedule(const RankSort& sort);

}  // namespace twinfold::kernel
