// The one lock over all arrays and recorded work.
#pragma once

#include <atomic>
#include <memory>

namespace twinfold::graph {

/// Everything in this folder, reference counts included, is touched only under this lock. It is recursive.
///
/// Each operator takes it twice, so it is written out here: `std::mutex` would take a tenth of a small call.
class Lock {
 public:
  Lock() : is_outermost_(!is_held_by_this_thread()) {
    if (is_outermost_) acquire();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (is_outermost_) has_dropped_owners_ ? release_with_owners() : release();
  }

  static bool is_held_by_this_thread() {
    return holder_.load(std::memory_order_relaxed) == __builtin_thread_pointer();
  }

  /// Has every later `fork` call `prepare` under the lock, which then stays held until the child exists.
  static void before_fork(void (*prepare)());
  /// Drops the owner of wrapped memory once the lock is free, since that may run any code of the caller's.
  static void drop_afterwards(std::shared_ptr<const void> owner);

 private:
  enum State : int { free, held, contended };

  static void acquire() {
    if (State seen = free; !state_.compare_exchange_strong(seen, held, std::memory_order_acquire)) wait();
    holder_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  }
  static void release() {
    holder_.store(nullptr, std::memory_order_relaxed);
    if (state_.exchange(free, std::memory_order_release) == contended) wake();
  }
  static void wait();
  static void wake();
  static void release_with_owners();

  static constinit std::atomic<State> state_;
  /// A thread-local count would cost a call into the dynamic linker.
  static constinit std::atomic<void*> holder_;
  static constinit bool has_dropped_owners_;
  static const int fork_handlers_;
  bool is_outermost_;
};

}  // namespace twinfold::graph
