#include "graph/lock.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "core/blocking.hpp"

namespace twinfold::graph {
namespace {

constinit std::mutex mutex;
/// A thread-local count would cost a call into the dynamic linker for each operator.
constinit std::atomic<void*> holder = nullptr;
int depth = 0;
void (*prepare_for_fork)() = nullptr;

// Never destroyed, like all state here: global arrays may outlive it otherwise.
auto& dropped_owners = *new std::vector<std::shared_ptr<const void>>;

void acquire() {
  if (mutex.try_lock()) return;
  const Blocking blocking;
  mutex.lock();
}

void acquire_for_fork() {
  acquire();
  if (prepare_for_fork != nullptr) prepare_for_fork();
}

// A child process must not inherit the lock from a thread that it does not have.
const int fork_handlers = pthread_atfork(acquire_for_fork, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

Lock::Lock() {
  if (!is_held_by_this_thread()) {
    acquire();
    holder.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  }
  ++depth;
}

Lock::~Lock() {
  if (--depth != 0) return;
  holder.store(nullptr, std::memory_order_relaxed);
  // One at a time, so that the list keeps its capacity and an owner may use Twinfold as it goes.
  while (!dropped_owners.empty()) {
    std::shared_ptr<const void> owner = std::move(dropped_owners.back());
    dropped_owners.pop_back();
    const bool was_last = dropped_owners.empty();
    mutex.unlock();
    owner.reset();
    if (was_last) return;
    acquire();
  }
  mutex.unlock();
}

bool Lock::is_held_by_this_thread() {
  return holder.load(std::memory_order_relaxed) == __builtin_thread_pointer();
}

void before_fork(void (*prepare)()) { prepare_for_fork = prepare; }

void release_after_unlock(std::shared_ptr<const void> owner) { dropped_owners.push_back(std::move(owner)); }

}  // namespace twinfold::graph
