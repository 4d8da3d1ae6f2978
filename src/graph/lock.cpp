#include "graph/lock.hpp"

#include <pthread.h>

#include <mutex>
#include <vector>

#include "core/blocking.hpp"

namespace twinfold::graph {
namespace {

constinit std::mutex mutex;
thread_local int depth = 0;

// Never destroyed, like all state here: global arrays may outlive it otherwise.
auto& dropped_owners = *new std::vector<std::shared_ptr<const void>>;

void acquire() {
  if (mutex.try_lock()) return;
  const Blocking blocking;
  mutex.lock();
}

// A child process must not inherit the lock from a thread that it does not have.
const int fork_handlers = pthread_atfork(acquire, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

Lock::Lock() {
  if (depth++ == 0) acquire();
}

Lock::~Lock() {
  if (--depth != 0) return;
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

void release_after_unlock(std::shared_ptr<const void> owner) { dropped_owners.push_back(std::move(owner)); }

}  // namespace twinfold::graph
