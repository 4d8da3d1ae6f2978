// The constants behind the tilings and products, one table for each kind of machine.
#pragma once

#include <array>
#include <cstdint>

namespace twinfold::kernel {

/// Times are for float32 on two Zen 5 cores.
struct CpuTuning {
  int narrow_limit = 8;
  /// For rows with gaps between them, without and with AVX-512's masks. The column sums of 18,000 such rows
  /// of 6 take 81 us unrolled and 64 us masked, and those of rows of 4 about as long either way.
  int gapped_limit = 7;
  int gapped_limit_with_masks = 5;
  std::int64_t widest_fused_row = 1 << 16;
  /// Native vectors in a tile. Four hide the latency of long formulas.
  int map_vectors = 4;
  /// A reduction amortises its stack over more of them, if the body is cheap.
  int reduction_vectors = 16;
  int tile_rows = 4;
  int cheap_cost = 24;
  /// Beyond these, a tile is halved to spare registers and compile time.
  int crowded_cost = 400;
  int crowded_operands = 12;
  /// In a tile. Each takes instructions of its own, so more would only lengthen the compilation.
  int strided_elements = 64;
  /// Columns in a segment that is reduced down the rows, so that the hot end of its stack stays in L1 and L2.
  int column_segment = 4096;
  int stack_levels = 12;
  /// A small block of a reduction is mostly overhead. With AVX2, the sums of 23,000 blocks of 5 x 6
  /// take 167 us in one pass and 80 us in two; with gaps between the rows, 440 us and 88 us.
  int small_block_rows = 32;
  int many_small_blocks = 128;
  /// In an item that the next ones read again, so that it stays in L2.
  int reused_elements = 1 << 14;
  /// The row sums of 100003 x 1001 take 12.3 ms with this, 13.5 ms with none and 13.0 ms with twice as much.
  std::int16_t prefetch_bytes = 1024;
  /// A reduction of one long row keeps the memory busier with short tiles that ask further ahead. The
  /// distance of two vectors of 2^25 takes 7.3 ms so, and 8.6 ms otherwise.
  std::int16_t one_row_prefetch_bytes = 2048;
  int streamed_tile_bytes = 512;
  /// The row sums of 2^23 elements in rows of 12 take 1.0 ms with this, and 5.3 ms with none.
  std::int16_t short_rows_prefetch_bytes = 4096;

  /// The side of the square that a transposing kernel finishes before it moves on.
  int transpose_side = 256;
  /// A smaller matrix is not worth compiling the permutations for.
  int least_turned_elements = 1024;
  /// One thread's rates, in bytes and in vector operations for each nanosecond.
  double bytes_per_ns = 40;
  double operations_per_ns = 6;
  /// Less work than these repays neither waking threads, which takes the caller 10 us, nor those that are
  /// awake.
  double parallel_ns = 40'000;
  double shared_ns = 12'000;
  /// A group gets at least about this much.
  double group_ns = 4'000;
  /// A reduction prefetches when its data exceeds this share of the cache. That makes the maximum of 16 MiB a
  /// fifth to two fifths quicker, and changes little at 8 MiB.
  double prefetching_share = 0.4;
  /// Stores bypass the cache when the data exceeds this share of it.
  double streaming_share = 0.75;
  /// For rows that end inside cache lines. Adding a vector to 100 MiB of rows of 352 bytes takes 7.5 ms with
  /// plain stores and 13 ms with streaming ones; with rows of 2,100 bytes, 7.3 ms and 6.3 ms.
  int least_streamed_row_bytes = 2048;
  /// With 64-byte vectors, the longest rows of 1, 2, 4 and 8-byte keys that a network sorts faster than radix
  /// passes. An element of a row of 2,000 takes 1.5 ns against 8.3 ns, and with positions 7.2 ns against 9.4
  /// ns.
  std::array<int, 4> network_rows{2048, 1 << 15, 1 << 17, 1 << 17};
  /// AVX2 has no minimum of 8-byte lanes: an element of a row of 9,000 takes 22 ns, against 17 ns by radix.
  std::array<int, 4> network_rows_without_avx512{1024, 1 << 14, 1 << 14, 2048};
  /// These are halved without AVX-512.
  std::array<int, 4> network_rows_with_positions{128, 512, 2048, 2048};
};

/// Times are for float32 on an H100.
struct GpuTuning {
  int narrow_limit = 4;
  int group_size = 256;
  int largest_team = 512;
  /// The bytes that each thread of a map should have in flight.
  int map_bytes = 32;
  int cheap_cost = 48;
  /// A reducing thread holds this many bytes of each operand, or half as many of short rows that are not also
  /// reduced down: softmax of 131072 x 1024 takes 0.36 ms so, and 0.46 ms otherwise.
  int reduction_bytes = 128;
  /// Threads that a multiprocessor should hold at least, which leaves each 128 registers. With 768, the
  /// normal product of 2^20 x 256 spills, and takes a fifth longer.
  int resident_threads = 512;
  /// For threads that hold half as much. Softmax of 32768 x 4096 takes 0.37 ms so, and 0.46 ms with 512.
  int light_resident_threads = 768;
  /// Threads to start for each multiprocessor when rows are cut into blocks.
  int saturating_threads = 4096;
  /// A block's partial result costs a row of scratch, which this keeps under 2%.
  int least_block_rows = 64;
  int stack_levels = 8;
  /// Of a thread's 128 registers, those for its tile and for the lowest levels of its stacks.
  int data_registers = 96;
  int register_levels = 3;
  /// More levels take this share of the scratch, which leaves the cache room for the loads in flight. The
  /// normal product of 16384^2 takes 0.53, 0.47, 0.44 and 0.49 ms with none to three levels there.
  double stack_scratch_share = 0.72;
  /// A block's partial result costs as much as reading this many rows: the normal product of 2^16 x 4096
  /// takes 370, 360 and 353 us in blocks of 64, 128 and 512. Idle multiprocessors leave their bandwidth to
  /// the others, and so count for only this much.
  double partial_result_rows = 3;
  double idle_weight = 0.5;
  /// Rows that are folded before they reach the stack. With 2, that of 2^18 x 1024 takes 14% longer.
  /// Unaligned rows take half as many: the logistic gradient of 100003 x 1001 is a tenth quicker so.
  int fold_rows = 8;
  /// A transposing warp's rows, and the blocks that go down before they go across. Adding a transpose of 8191
  /// x 8193 takes 0.29 ms, against 0.31 ms with 32 rows and 0.34 ms with a band of 8.
  int turn_rows = 16;
  int turn_band = 4;
  /// A thread's tile of a matrix product. One of 4096^2 takes 10.1, 9.1 and 8.4 ms at depths 8, 16 and 32.
  int product_rows = 4;
  int product_depth = 32;
  int product_register_levels = 1;
  int product_groups = 2;
  /// A window of a scatter's table takes one of so many parts of the cache, unless that makes too many. A
  /// scatter of 2^25 takes 1.78, 1.34 and 1.92 ms with 1, 3 and 6.
  int claim_cache_parts = 3;
  int claim_windows = 16;
};

inline constexpr CpuTuning cpu_tuning;
inline constexpr GpuTuning gpu_tuning;

}  // namespace twinfold::kernel
