// The few facts about a device that decide how kernels are scheduled for it.
#pragma once

#include <cstdint>

namespace twinfold {

struct Machine {
  /// On a GPU a group has many threads, in warps of `warp_size`. On a CPU it has one.
  bool is_gpu = false;
  /// The widest access by one thread: 64 with AVX-512, 32 with AVX2, 16 on a GPU.
  int vector_bytes = 16;
  /// CPU threads, or a GPU's multiprocessors.
  int processors = 1;
  /// The last-level cache.
  std::int64_t cache_bytes = 0;
  /// The most scratch that one of a GPU's groups can have.
  int group_scratch_bytes = 0;
};

inline constexpr int warp_size = 32;

}  // namespace twinfold
