// What the tilings of both kinds of machine start from.
#pragma once

#include <algorithm>

#include "core/bits.hpp"
#include "kernel/tiling.hpp"

namespace twinfold::kernel {

/// A nest's work for one element.
struct Profile {
  int cost = 0;
  /// Of the terms that are computed once for a row.
  int row_cost = 0;
  int bytes = 0;
  int loaded_bytes = 0;
  int widest_term = 1;
  /// Of those that differ from column to column.
  int widest_lane = 1;
  int widest_operand = 1;
  int components = 1;
  /// Operands that are moved an element at a time, unless the tile is turned; and those that are even so.
  int strided = 0;
  int scattered = 0;
  bool reduces_along = false;
  bool reduces_down = false;
  bool transposes = false;
};

/// `wanted` rounded up to a power of two, within limits that are powers of two.
inline int fit(std::int64_t wanted, std::int64_t least, std::int64_t most) {
  return static_cast<int>(std::max(least, std::min(ceil_pow2(wanted), most)));
}

/// These leave the counts of blocks, segments and items to their caller.
Cut cut_for_cpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine);
Cut cut_for_gpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine);

}  // namespace twinfold::kernel
