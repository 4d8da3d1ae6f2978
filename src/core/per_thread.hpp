// An object for each thread that, unlike a `thread_local` one, outlasts every destructor of the caller's.
#pragma once

#include <pthread.h>

#include <utility>

#include "core/fail.hpp"

namespace twinfold {

/// It is destroyed after the thread's `thread_local` objects, and not at all if the thread ends the process,
/// since the destructors of globals may still use Twinfold.
template <class T>
T& per_thread() {
  static constinit thread_local T* object = nullptr;
  if (object == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      expect(pthread_key_create(&made, [](void*) { delete std::exchange(object, nullptr); }) == 0,
             "a key for each thread's object");
      return made;
    }();
    pthread_setspecific(key, object = new T);
  }
  return *object;
}

}  // namespace twinfold
