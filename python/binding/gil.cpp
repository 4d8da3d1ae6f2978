#include "gil.hpp"

#include "twinfold/embedding.hpp"

namespace twinfold::python {
namespace {

void release(PyObject* object) {
  with_gil([&] { Py_DECREF(object); });
}

}  // namespace

void* release_gil() { return !is_exiting() && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr; }

void reacquire_gil(void* state) {
  if (state != nullptr) parking_at_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
}

void release_gil_when_blocking() { set_blocking_hooks({release_gil, reacquire_gil}); }

std::shared_ptr<const void> keep_alive(nb::handle object) { return {Py_NewRef(object.ptr()), release}; }

}  // namespace twinfold::python
