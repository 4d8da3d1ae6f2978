#include "runtime/locks.hpp"

#include <pthread.h>

#include "twinfold/future.hpp"

namespace twinfold::runtime {
namespace {

int generation = 0;

void lock_all() {
  for (std::mutex& mutex : detail::mutexes) mutex.lock();
}

void unlock_all() {
  for (std::mutex& mutex : detail::mutexes) mutex.unlock();
}

// Before a fork, handlers run in the reverse order of their registration. Being first here makes these locks
// the last to be taken, after those that the layers above hold while they call the runtime.
[[gnu::constructor(101)]] void register_fork_handlers() {
  pthread_atfork(lock_all, unlock_all, [] {
    ++generation;
    unlock_all();
  });
}

}  // namespace

int fork_generation() { return generation; }

}  // namespace twinfold::runtime

int twinfold::detail::fork_generation() { return runtime::fork_generation(); }
