// C++ exceptions as the Python ones that NumPy would raise.
#pragma once

#include "python.hpp"
#include "twinfold/error.hpp"

namespace twinfold::python {

/// Something that NumPy has and Twinfold lacks. The NumPy hooks catch it and let NumPy do the work.
struct Unsupported : TypeError {
  using TypeError::TypeError;
};

/// Sets Python's error from the exception being handled.
void set_python_error();

/// Runs `body` on behalf of a type slot, which nanobind does not guard.
template <class Body>
PyObject* guarded(const Body& body) {
  try {
    return body().release().ptr();
  } catch (const std::exception&) {
    set_python_error();
    return nullptr;
  }
}

/// The same for a slot that answers 0 or -1.
template <class Body>
int guarded_status(const Body& body) {
  try {
    body();
    return 0;
  } catch (const std::exception&) {
    set_python_error();
    return -1;
  }
}

void bind_errors(nb::module_& module);

}  // namespace twinfold::python
