#include "graph/lock.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

#include "core/blocking.hpp"

namespace twinfold::graph {
namespace {

void (*prepare_for_fork)() = nullptr;
// Never destroyed, like all state here: global arrays may outlive it otherwise.
auto& dropped_owners = *new std::vector<std::shared_ptr<const void>>;

}  // namespace

constinit std::atomic<Lock::State> Lock::state_ = free;
constinit std::atomic<void*> Lock::holder_ = nullptr;
constinit bool Lock::has_dropped_owners_ = false;

// A child process must not inherit the lock from a thread that it does not have.
const int Lock::fork_handlers_ = pthread_atfork(
    [] {
      acquire();
      if (prepare_for_fork != nullptr) prepare_for_fork();
    },
    release, release);

void Lock::wait() {
  const Blocking blocking;
  while (state_.exchange(contended, std::memory_order_acquire) != free)
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, contended, nullptr);
}

void Lock::wake() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

void Lock::release_with_owners() {
  // One at a time, so that the list keeps its capacity and an owner may use Twinfold as it goes.
  while (has_dropped_owners_) {
    std::shared_ptr<const void> owner = std::move(dropped_owners.back());
    dropped_owners.pop_back();
    const bool has_more = has_dropped_owners_ = !dropped_owners.empty();
    release();
    owner.reset();
    if (!has_more) return;
    acquire();
  }
  release();
}

void Lock::before_fork(void (*prepare)()) { prepare_for_fork = prepare; }

void Lock::drop_afterwards(std::shared_ptr<const void> owner) {
  dropped_owners.push_back(std::move(owner));
  has_dropped_owners_ = true;
}

}  // namespace twinfold::graph
