// The one lock over all arrays and recorded work.
#pragma once

#include <memory>

namespace twinfold::graph {

/// Everything in this folder, reference counts included, is touched only under this lock. It is recursive.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

  static bool is_held_by_this_thread();
};

/// Has every later `fork` call `prepare` under the lock, which then stays held until the child exists.
void before_fork(void (*prepare)());

/// Drops the owner of wrapped memory once the lock is free, since that may run any code of the caller's.
void release_after_unlock(std::shared_ptr<const void> owner);

}  // namespace twinfold::graph
