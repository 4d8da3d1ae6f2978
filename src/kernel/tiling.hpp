// How a nest's work is cut up for a machine. No choice made here changes a result's bits.
//
// The rows are cut into blocks and the columns into segments. A team of threads takes one block of one
// segment, an item, and walks it a few rows at a step and a chunk of columns at a time. Each thread's share
// of that is its tile. Everything is a power of two, so that each piece is a subtree of the pairwise order.
#pragma once

#include <cstdint>

#include "core/machine.hpp"
#include "kernel/nest.hpp"

namespace twinfold::kernel {

inline constexpr int cache_line = 64;

/// What is done about data that is far larger than the cache.
enum class Streaming : std::uint8_t {
  none,
  loads,             ///< a GPU's pass the cache by, and a CPU's are asked for early
  loads_and_stores,  ///< and a CPU's stores pass it by
};

/// The part of the cut that is compiled into the kernel.
struct Tiling {
  /// A tile has `rows` x `runs` runs of `lanes` adjacent columns. A warp's runs interleave.
  int lanes = 1;
  int runs = 1;
  int rows = 1;
  int team_size = 1;
  /// In a group. There is only one if a team has several warps and reduces along rows.
  int teams = 1;
  /// Consecutive items go this many blocks down before they go across.
  int band = 1;
  int resident_groups = 1;
  /// Levels in the stack of a reduction down the rows, and the most columns that a segment keeps there.
  int stack_levels = 0;
  int stack_columns = 0;
  /// How many of those levels are in registers, and how many more in a GPU group's scratch.
  std::uint8_t register_levels = 0, group_levels = 0;
  /// What is the same in every row stays in registers from step to step.
  bool holds_columns = false;
  /// A row's last tile starts early enough to be whole, and so does some work again.
  bool overlaps_last_tile = false;
  /// How many bytes ahead a CPU asks for operands: along a row that it reduces, or down rows of one chunk.
  std::int16_t prefetch_bytes = 0;
  /// Of a CPU's vectors. A GPU has none.
  std::uint8_t register_bytes = 0;

  bool is_gpu = false;
  /// A warp loads a transposed operand along its memory, and turns it over by exchanges.
  bool turns_in_warp = false;
  /// If not, a segment is the whole row.
  bool is_segmented = true;
  /// A segment is one chunk, which stays in registers from one pass over it to the next.
  bool is_single_chunk = false;
  bool is_single_step = false;
  /// No run straddles the end of a row.
  bool has_whole_runs = false;
  /// Tiles are seldom whole, so they are always masked.
  bool always_masks = false;
  /// The body is cheap to compile twice: once for whole tiles, once for those at an edge.
  bool splits_edges = false;
  Streaming streaming = Streaming::none;

  /// How many lanes of a dtype one instruction takes. A bool is as wide as the comparison that made it.
  int register_lanes(DType dtype) const {
    return std::max(register_bytes / itemsize(dtype == bool_ ? int32 : dtype), 1);
  }
  int width() const { return lanes * runs; }
  int chunk() const { return width() * team_size; }
};

/// The sizes of a launch.
struct Sizes {
  std::int64_t outer = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

/// The part of the cut that the kernel gets as arguments.
struct Division {
  std::int64_t block_rows = 1;
  std::int64_t segment_columns = 1;
  std::int64_t blocks = 1;
  std::int64_t segments = 1;
  std::int64_t items = 1;
  std::int64_t items_per_group = 1;
  /// Whether the work repays waking a CPU's threads, and whether it repays those that are awake.
  bool is_parallel = false;
  bool is_shared = false;
};

struct Cut {
  Tiling tiling;
  Division division;
};

/// With `may_split_rows`, each segment of a row may give its own partial result for the nest's row
/// reductions.
Cut cut(const Nest& nest, const Sizes& sizes, bool may_split_rows, const Machine& machine);

/// The longest axis that is better unrolled than given to the lanes.
int narrow_limit(const Machine& machine);
/// The same where rows have gaps between them, so that unrolling leaves each element a load of its own.
int narrow_limit_with_gaps(const Machine& machine);
/// The longest row that one team can both reduce along and reduce down.
std::int64_t widest_fused_row(int widest_itemsize, const Machine& machine);
/// Whether the results of so many rows are better stored than reduced at once, in blocks of that length.
bool prefers_second_pass(std::int64_t rows, std::int64_t block_rows, const Machine& machine);
/// Whether the machine is kept busy enough with one team for each row.
bool prefers_whole_rows(std::int64_t rows, std::int64_t columns, const Machine& machine);

}  // namespace twinfold::kernel
