// Choosing between the CPU and a GPU for work on host arrays. Both give the same bits, so only time matters.
#pragma once

#include <chrono>
#include <limits>
#include <string>

#include "eval/snapshot.hpp"

namespace twinfold::engine {

/// What one piece of work has taken on one device.
struct Timing {
  using Clock = std::chrono::steady_clock;

  void add(std::chrono::duration<double, std::nano> time) {
    best_ns = std::min(best_ns, time.count());
    ++runs;
  }

  double best_ns = std::numeric_limits<double>::infinity();
  std::int64_t runs = 0;
};

struct Choice {
  Device device;
  double cpu_ns = 0, gpu_ns = 0;
  /// Where to note the time that it takes, if that would help the next choice. It lasts until then.
  Timing* timing = nullptr;

  /// A remark in brackets, for `explain`.
  std::string reason() const;
};

/// The snapshot was taken for the CPU. A rehearsal changes no later choice.
Choice choose_device(const Snapshot& snapshot, bool is_rehearsal);

}  // namespace twinfold::engine
