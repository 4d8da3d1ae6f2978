#include "gil.hpp"

#include "twinfold/embedding.hpp"

namespace twinfold::python {
namespace {

void* suspend() { return !is_exiting() && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr; }

void resume(void* state) {
  if (state != nullptr) parking_at_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
}

template <class Body>
void with_gil(const Body& body) {
  if (is_exiting()) return;
  parking_at_exit([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    body();
    PyGILState_Release(state);
  });
}

void release(PyObject* object) {
  with_gil([&] { Py_DECREF(object); });
}

}  // namespace

void release_gil_when_blocking() { set_blocking_hooks({suspend, resume}); }

std::shared_ptr<const void> keep_alive(nb::handle object) { return {Py_NewRef(object.ptr()), release}; }

void call_from_any_thread(nb::handle function, nb::handle argument) {
  with_gil([&] {
    // No destructor may run here if the exiting interpreter unwinds this thread.
    PyObject* const held = Py_NewRef(function.ptr());
    if (!nb::steal(PyObject_CallOneArg(held, argument.ptr())).is_valid()) PyErr_WriteUnraisable(held);
    Py_DECREF(held);
  });
}

}  // namespace twinfold::python
