// Sharing host memory with NumPy, in both directions and without a copy.
#pragma once

#include "twinfold/memory.hpp"
#include "values.hpp"

namespace twinfold::python {

/// Whether `object` is an ndarray, not of a subclass, with a dtype that Twinfold has.
inline bool is_plain_ndarray(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) &&
         find_dtype(PyArray_DESCR(reinterpret_cast<PyArrayObject*>(object.ptr())));
}

/// An array over the memory of a plain ndarray, which it keeps alive.
Array view_of(nb::handle ndarray);

/// A NumPy scalar for a scalar, and an ndarray over the same memory for any other array on the CPU.
nb::object to_numpy(const Array& array);

/// A Python object that holds an `Export` for as long as it lives.
nb::object make_export(const Array& array);
const Export& export_of(nb::handle holder);

void bind_ndarray(nb::module_& module);

}  // namespace twinfold::python
