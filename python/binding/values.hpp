// Dtypes, numbers, devices and shapes, between Python and C++.
#pragma once

#include <optional>

#include "python.hpp"
#include "twinfold/device.hpp"
#include "twinfold/dims.hpp"
#include "twinfold/scalar.hpp"

namespace twinfold::python {

/// Twinfold's dtypes are NumPy's own objects. The reference is borrowed.
PyArray_Descr* descriptor_of(DType dtype);
/// Nothing for a dtype that Twinfold lacks. Byte order is ignored.
std::optional<DType> find_dtype(const PyArray_Descr* descriptor);
/// A Python number is weak and a NumPy scalar is strong. Nothing for anything else.
std::optional<Scalar> find_scalar(nb::handle object);

/// Takes whatever `numpy.dtype` takes, in the native byte order.
DType to_dtype(nb::handle object);
/// Takes a number, or an array with one element.
Scalar to_scalar(nb::handle object);
/// Takes a `Device` or its name.
Device to_device(nb::handle object);
/// Takes anything with `__index__`. With no exception for an overflow, the value is clipped.
std::int64_t to_integer(nb::handle object, PyObject* on_overflow = PyExc_ValueError);
/// Takes an integer or a sequence of them.
Dims to_dims(nb::handle object);

nb::object to_python(DType dtype);
/// A NumPy scalar.
nb::object to_python(const Scalar& scalar);
nb::object to_python(Device device);
nb::object to_python(const Dims& dims);

void bind_values(nb::module_& module);

}  // namespace twinfold::python
