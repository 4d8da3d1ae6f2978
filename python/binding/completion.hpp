// Telling a Python future that its work is done.
#pragma once

#include <exception>
#include <functional>

#include "python.hpp"

namespace twinfold::python {

/// To be called once, from any thread, with the work's error or null.
using OnDone = std::function<void(std::exception_ptr)>;

/// Starts some work by `begin`. When that is done, `on_done` gets a function that raises its error or gives
/// its result, by way of `outcome`, which runs and is destroyed with the GIL held.
///
/// If the work ends before `begin` returns, `on_done` is called from here, and what it raises reaches the
/// caller. On the main thread that may be an interrupt.
///
/// `begin` gives what `FusedCall::submit` does. The result is an object whose `help` method calls that.
nb::object start_work(const std::function<std::function<void()>(OnDone)>& begin, nb::handle on_done,
                      std::function<nb::object(const std::exception_ptr&)> outcome);
void bind_completion(nb::module_& module);

}  // namespace twinfold::python
