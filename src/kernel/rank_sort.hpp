// A stable sort of short rows on a GPU, in which each element goes to the count of those that come before it.
#pragma once

#include <algorithm>

#include "ir/program.hpp"

namespace twinfold::kernel {

struct RankSort {
  DType dtype = bool_;
  /// If so, the results are the elements' int64 positions in their rows.
  bool wants_positions = false;

  /// A group's elements, each of which has a thread.
  static constexpr int group_share = 256;
};

/// The kernel's words, in their order. Both matrices are dense. See `sort_key` for `flip`.
struct RankSortArguments {
  std::int64_t elements, length, flip;
  const std::byte *keys, *results;
};

/// Up to this length, comparing all pairs costs less than a table of digits for each row and pass.
inline std::int64_t longest_ranked_row(DType dtype) { return std::max(32, 24 * itemsize(dtype)); }

ir::Program schedule(const RankSort& sort);

}  // namespace twinfold::kernel
