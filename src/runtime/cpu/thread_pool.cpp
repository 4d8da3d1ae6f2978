#include "runtime/cpu/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <utility>

#include "core/bits.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

/// Workers count from 1.
constinit thread_local int thread_number = 0;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

/// A number that threads can wait on. Unlike `std::atomic::wait` it spins for long enough to bridge the gap
/// between two kernels, and wakes only as many threads as are wanted.
class alignas(64) Signal {
 public:
  std::atomic<int> value = 0;

  /// May return early.
  void wait_while(int old) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    do {
      for (int turn = 0; turn < 16; ++turn) {
        if (value != old) return;
        relax();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    ++sleepers_;
    syscall(SYS_futex, &value, FUTEX_WAIT_PRIVATE, old, nullptr);
    --sleepers_;
  }

  /// Call after changing the value.
  void wake(int threads) {
    if (sleepers_ > 0) syscall(SYS_futex, &value, FUTEX_WAKE_PRIVATE, threads);
  }

 private:
  std::atomic<int> sleepers_ = 0;
};

/// A task is offered as a number of seats. Workers take them, and the caller withdraws those that are left
/// once the work is gone.
class ThreadPool {
 public:
  void run(int helpers, const std::function<void()>& task) {
    if (workers_ < helpers) grow_to(helpers);
    task_ = &task;
    finished_.value = 0;
    seats_.value = helpers;
    seats_.wake(helpers);
    call_task();
    const int seated = helpers - std::max(0, seats_.value.exchange(0));
    for (int done = finished_.value; done != seated; done = finished_.value) finished_.wait_while(done);
    if (!has_failed_) return;
    has_failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void call_task() noexcept {
    try {
      (*task_)();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  /// If the system refuses a thread, the others do its share.
  void grow_to(int workers) {
    // Workers inherit a mask that blocks every signal, which leaves those to the program's own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto entry = [](void* pool) -> void* { static_cast<ThreadPool*>(pool)->work(); };
    for (pthread_t thread{}; workers_ < workers && pthread_create(&thread, nullptr, entry, this) == 0;
         ++workers_)
      pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void work() {
    pthread_setname_np(pthread_self(), "twinfold");
    thread_number = ++started_;
    while (true) {
      if (const int seats = seats_.value; seats <= 0) {
        seats_.wait_while(seats);
      } else if (seats_.value-- > 0) {
        call_task();
        ++finished_.value;
        finished_.wake(1);
      }
    }
  }

  /// Below zero when several workers have reached for the last seat.
  Signal seats_;
  Signal finished_;
  const std::function<void()>* task_ = nullptr;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  int workers_ = 0;
  std::atomic<int> started_ = 0;
};

}  // namespace

void run_together(int threads, const std::function<void()>& task, IfBusy if_busy) {
  const auto run = [&] { one_per_process<ThreadPool>().run(threads - 1, task); };
  if (threads <= 1) return task();
  if (if_busy == IfBusy::wait) {
    const auto lock = hold(Lock::threads);
    return run();
  }
  const auto lock = try_to_hold(Lock::threads);
  lock ? run() : task();
}

Stock::Stock(std::int64_t count, int threads)
    : shares_(std::clamp(threads, 1, most_shares)),
      sharers_(static_cast<int>(ceil_div(threads, most_shares))) {
  std::int64_t first = 0, left = std::ssize(shares_);
  for (Share& share : shares_) {
    share.next.store(first, std::memory_order_relaxed);
    share.end = first += (count - first) / left--;
  }
}

std::optional<Stock::Run> Stock::take(std::int64_t most) {
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    auto& [next, end] = shares_[(thread_number + i) % shares_.size()];
    const std::int64_t left = end - next;
    if (left <= 0) continue;
    // Long runs come first, for the prefetcher, and short ones last, so that all threads end together.
    const std::int64_t length =
        std::clamp<std::int64_t>(shares_.size() > 1 ? left / sharers_ / 4 : left, 1, most);
    if (const std::int64_t first = next.fetch_add(length); first < end)
      return Run{first, first + std::min(length, end - first)};
  }
  return std::nullopt;
}

void Stock::withdraw() {
  for (Share& share : shares_) share.next = share.end;
}

void share_out(std::int64_t count, int threads, const std::function<void(Stock&)>& task, IfBusy if_busy) {
  threads = static_cast<int>(std::min<std::int64_t>(count, threads));
  Stock stock(count, threads);
  run_together(
      threads,
      [&] {
        try {
          task(stock);
        } catch (...) {
          stock.withdraw();
          throw;
        }
      },
      if_busy);
}

}  // namespace twinfold::runtime
