// The constants behind tiling.cpp, one table for each kind of machine.
#pragma once

#include <cstdint>
#include <cstdlib>
#define K(name, value) name = getenv("K_" #name) ? atoi(getenv("K_" #name)) : value

namespace twinfold::kernel {

struct CpuTuning {
  int K(narrow_limit, 8);
  std::int64_t widest_fused_row = 1 << 16;
  /// Native vectors in a tile. Four hide the latency of long formulas.
  int K(map_vectors, 4);
  /// A reduction amortises its stack over more of them, if the body is cheap.
  int K(reduction_vectors, 16);
  int K(cheap_cost, 24);
  /// Beyond these, a tile is halved to spare registers and compile time.
  int K(crowded_cost, 400);
  int K(crowded_operands, 12);
  /// Columns in a segment that is reduced down the rows, so that the hot end of its stack stays in L1 and L2.
  int K(column_segment, 4096);
  int K(stack_levels, 12);
  int K(prefetch_bytes, 0);
  int K(prefetch_rows, 1);
  int K(tile_rows, 4);

  /// The side of the square that a transposing kernel finishes before it moves on.
  int K(transpose_side, 256);
  /// One thread's rates, in bytes and in vector operations for each nanosecond.
  double bytes_per_ns = 40;
  double operations_per_ns = 6;
  /// Less work stays on the calling thread, and a group gets about this much.
  double parallel_ns = 40'000;
  double group_ns = 10'000;
  /// Stores bypass the cache when the data exceeds this share of it.
  double streaming_share = 0.75;
};

struct GpuTuning {
  int K(narrow_limit, 4);
  int K(group_size, 256);
  int K(largest_team, 512);
  /// The bytes that each thread of a map should have in flight.
  int K(map_bytes, 32);
  int K(cheap_cost, 48);
  /// A reducing thread holds this many bytes of each operand.
  int K(reduction_bytes, 128);
  /// Threads that a multiprocessor should hold at least, which leaves each 128 registers.
  int K(resident_threads, 512);
  /// Threads to start for each multiprocessor when rows are cut into blocks.
  int K(saturating_threads, 2048);
  /// A block's partial result costs a row of scratch, which this keeps under 2%.
  int K(least_block_rows, 64);
  int K(stack_levels, 8);
  int K(stack_registers, 32);
  int K(prefetch, 1);
  int K(fold_rows, 4);
  int K(down_runs, 1);
  int K(turn_rows, 16);
  int K(turn_band, 4);
  int K(turn_always, 0);
  int K(product_rows, 4);
  int K(product_depth, 16);
  int K(product_register_levels, 1);
  int K(product_groups, 2);
};

inline const CpuTuning cpu_tuning;
inline const GpuTuning gpu_tuning;

}  // namespace twinfold::kernel
