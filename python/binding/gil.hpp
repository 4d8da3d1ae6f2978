// Living with the global interpreter lock, up to and beyond the interpreter's exit.
#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <memory>

#include "python.hpp"

namespace twinfold::python {

/// From then on no other thread runs Python code. One may be parked with Twinfold's lock held, so arrays that
/// die with the interpreter are left as they are.
inline bool is_exiting() { return Py_IsInitialized() == 0; }

/// If this thread holds it. The result is for `reacquire_gil`.
void* release_gil();
void reacquire_gil(void* state);

/// Makes Twinfold release the GIL around anything slow.
void release_gil_when_blocking();

/// Keeps `object` alive for a C++ owner, which may let go of it on any thread.
std::shared_ptr<const void> keep_alive(nb::handle object);

/// Runs `body`, which may have to take the GIL. Before 3.14, an exiting interpreter ends a daemon thread
/// there by unwinding its stack, which would run our destructors without the GIL. This parks the thread,
/// as 3.14 does.
template <class Body>
auto parking_at_exit(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Runs `body` from any thread, unless the interpreter is exiting. That may also begin while it runs Python
/// code, so it must hold no object with a destructor then.
template <class Body>
void with_gil(const Body& body) {
  if (is_exiting()) return;
  parking_at_exit([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    body();
    PyGILState_Release(state);
  });
}

}  // namespace twinfold::python
