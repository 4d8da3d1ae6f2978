// Python's, NumPy's and nanobind's interfaces, set up alike for every file of the binding.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL twinfold_numpy_api
#ifndef TWINFOLD_DEFINE_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace twinfold::python {

namespace nb = nanobind;

/// Takes the new reference that a function of the C API returned, or throws the error that it set.
template <class Object>
nb::object checked(Object* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(reinterpret_cast<PyObject*>(result));
}

/// A function of the package's Python half, which takes the cases that are too rare to need speed.
inline nb::object python_function(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// A function with the vectorcall convention, as `PyMethodDef` wants it.
inline PyMethodDef fast_method(const char* name,
                               PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*),
                               const char* doc) {
  // NOLINTNEXTLINE(bugprone-casting-through-void): the C API's own way
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

}  // namespace twinfold::python
