// A fork-join pool of threads, started when first needed and again in a forked child.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

namespace twinfold::runtime {

/// How long a thread stays awake for more work. That is about what it costs to sleep and be woken, so
/// spinning at worst doubles that cost.
inline constexpr std::chrono::microseconds spin_time{50};

/// What a caller does while another has the pool.
enum class IfBusy : std::uint8_t { wait, work_alone };

/// Calls `task` on this thread, and at the same time on as many as `threads - 1` others. It returns when all
/// those calls have, without waiting for threads that are slow to wake: so each call must take work from a
/// common stock until none is left. The first exception from any call is then thrown here.
void run_together(int threads, const std::function<void()>& task, IfBusy if_busy = IfBusy::wait);

/// The numbers from 0 up to a count, which threads take in runs, each number once.
///
/// Each thread starts on a share of its own, and so finds in its cache what it left there in the last job. It
/// then helps with the others.
class Stock {
 public:
  struct Run {
    std::int64_t first, end;
  };

  Stock(std::int64_t count, int threads);

  /// The next run, of at most `most` numbers, unless none is left. A lone thread gets all that it may.
  std::optional<Run> take(std::int64_t most = std::numeric_limits<std::int64_t>::max());
  void withdraw();

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };
  /// More threads take them in common, since each looks through all before it stops.
  static constexpr int most_shares = 64;

  std::vector<Share> shares_;
  /// The threads that start on each.
  int sharers_;
};

/// `run_together` over a stock of `count` numbers, with no more threads than that. Once a call has thrown,
/// the others find the stock empty.
void share_out(std::int64_t count, int threads, const std::function<void(Stock&)>& task,
               IfBusy if_busy = IfBusy::wait);

}  // namespace twinfold::runtime
