// A fork-join pool of threads, started when first needed and again in a forked child.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

namespace twinfold::runtime {

/// How long a thread stays awake for more work. That is about what it costs to sleep and be woken, so
/// spinning at worst doubles that cost.
inline constexpr std::chrono::microseconds spin_time{50};

/// Calls `task` on this thread, and at the same time on as many as `threads - 1` others. It returns when all
/// those calls have, without waiting for threads that are slow to wake: so each call must take work from a
/// common stock until none is left. The first exception from any call is then thrown here. Concurrent callers
/// take turns.
void run_together(int threads, const std::function<void()>& task);

/// The numbers from 0 up to a count, which threads take in runs, each number once.
class alignas(64) Stock {
 public:
  struct Run {
    std::int64_t first, end;
  };

  Stock(std::int64_t count, int threads) : count_(count), threads_(threads) {}

  /// The next run, of at most `most` numbers, unless none is left. A lone thread gets all that it may.
  std::optional<Run> take(std::int64_t most = std::numeric_limits<std::int64_t>::max());
  void withdraw() { next_ = count_; }

 private:
  std::atomic<std::int64_t> next_ = 0;
  std::int64_t count_;
  int threads_;
};

/// `run_together` over a stock of `count` numbers, with no more threads than that. Once a call has thrown,
/// the others find the stock empty.
void share_out(std::int64_t count, int threads, const std::function<void(Stock&)>& task);

}  // namespace twinfold::runtime
