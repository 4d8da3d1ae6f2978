#include "gil.hpp"

#include "twinfold/embedding.hpp"

namespace twinfold::python {
namespace {

void* suspend() { return !is_exiting() && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr; }

void resume(void* state) {
  if (state != nullptr) parking_at_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
}

void release(PyObject* object) {
  if (is_exiting()) return;
  parking_at_exit([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(object);
    PyGILState_Release(state);
  });
}

}  // namespace

void release_gil_when_blocking() { set_blocking_hooks({suspend, resume}); }

std::shared_ptr<const void> keep_alive(nb::handle object) { return {Py_NewRef(object.ptr()), release}; }

}  // namespace twinfold::python
