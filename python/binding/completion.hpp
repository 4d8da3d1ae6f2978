// Telling a Python future that its work is done.
#pragma once

#include <exception>
#include <functional>

#include "python.hpp"

namespace twinfold::python {

/// What to call, from any thread, with the work's error or null. It passes `on_done` a function that raises
/// the error or gives the result, by way of `outcome`. That runs, and is destroyed, with the GIL held.
std::function<void(std::exception_ptr)> completion(
    nb::handle on_done, std::function<nb::object(const std::exception_ptr&)> outcome);

void bind_completion(nb::module_& module);

}  // namespace twinfold::python
