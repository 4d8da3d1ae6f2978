#include "values.hpp"

#include <nanobind/stl/string.h>
#include <numpy/arrayscalars.h>

#include "array_object.hpp"
#include "casters.hpp"
#include "errors.hpp"

namespace twinfold::python {
namespace {

/// The Python class. `Device` itself converts by value, so that a name serves wherever a device does.
struct DeviceObject {
  Device device;
};

std::array<PyArray_Descr*, dtypes.size()> descriptors;
std::array<std::optional<DType>, NPY_NTYPES_LEGACY> dtypes_by_type_number;

Scalar weak_integer(PyObject* integer) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return value;
  const unsigned long long large = PyLong_AsUnsignedLongLong(integer);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double nearest = PyLong_AsDouble(integer);
  if (PyErr_Occurred() != nullptr) nb::raise_python_error();
  return Scalar::huge_integer(nearest);
}

std::optional<Scalar> strong_scalar(PyObject* scalar) {
  const nb::object descriptor = checked(PyArray_DescrFromScalar(scalar));
  const std::optional<DType> dtype = find_dtype(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
  if (!dtype) return {};
  std::uint64_t bits = 0;
  PyArray_ScalarAsCtype(scalar, &bits);
  return Scalar::from_bits(*dtype, bits);
}

void bind_dtypes(nb::module_& module) {
  nb::list all;
  for (const DTypeInfo& info : dtypes) {
    PyArray_Descr*& descriptor = descriptors[static_cast<std::size_t>(info.dtype)];
    if (PyArray_DescrConverter(nb::str(info.name.data(), info.name.size()).ptr(), &descriptor) == 0)
      nb::raise_python_error();
    // C has more integer types than sizes, and NumPy numbers each.
    for (int number = 0; number < NPY_NTYPES_LEGACY; ++number)
      if (PyArray_EquivTypenums(number, descriptor->type_num) != 0)
        dtypes_by_type_number[number] = info.dtype;
    all.append(info.dtype);
  }
  module.attr("dtypes") = nb::tuple(all);
  module.def("check_dtype", [](DType) {});
}

void bind_device(nb::module_& module) {
  nb::class_<DeviceObject>(module, "Device",
                           "Where arrays live and kernels run: 'cpu', 'cuda' or 'cuda:1'.\n\n"
                           "The name alone serves wherever a device is expected.")
      .def("__init__", [](DeviceObject* self, Device device) { new (self) DeviceObject{device}; })
      .def_prop_ro(
          "is_cpu", [](const DeviceObject& self) { return self.device.is_cpu(); }, "Whether this is the CPU.")
      .def_prop_ro(
          "gpu_index", [](const DeviceObject& self) { return self.device.gpu_index(); },
          "The CUDA ordinal, or -1 for the CPU.")
      .def_prop_ro(
          "description", [](const DeviceObject& self) { return describe(self.device); },
          "The hardware behind the name.")
      .def("__str__", [](const DeviceObject& self) { return self.device.name(); })
      .def("__repr__", [](const DeviceObject& self) { return "Device('" + self.device.name() + "')"; })
      .def("__hash__", [](const DeviceObject& self) { return nb::hash(nb::cast(self.device.name())); })
      .def(
          "__eq__",
          [](const DeviceObject& self, const DeviceObject& other) { return self.device == other.device; },
          nb::is_operator())
      .def(
          "__eq__",
          [](const DeviceObject& self, const std::string& name) { return self.device.name() == name; },
          nb::is_operator())
      .def("__reduce__",
           [](nb::handle self) { return nb::make_tuple(self.type(), nb::make_tuple(nb::str(self))); })
      .attr("__module__") = "twinfold";
}

}  // namespace

PyArray_Descr* descriptor_of(DType dtype) { return descriptors[static_cast<std::size_t>(dtype)]; }

std::optional<DType> find_dtype(const PyArray_Descr* descriptor) {
  const auto number = static_cast<std::size_t>(descriptor->type_num);
  return number < dtypes_by_type_number.size() ? dtypes_by_type_number[number] : std::nullopt;
}

std::optional<Scalar> find_scalar(nb::handle object) {
  PyObject* const number = object.ptr();
  if (PyFloat_CheckExact(number)) return PyFloat_AS_DOUBLE(number);
  if (PyBool_Check(number)) return number == Py_True;
  if (PyLong_CheckExact(number)) return weak_integer(number);
  if (PyArray_IsScalar(number, Generic)) return strong_scalar(number);
  // To NumPy, the subclasses of Python's numbers are strong. Its own `float64` is one.
  if (PyFloat_Check(number)) return Scalar(PyFloat_AS_DOUBLE(number)).cast(float64);
  if (PyLong_Check(number)) {
    const Scalar integer = weak_integer(number);
    return integer.cast(integer.dtype());
  }
  return {};
}

DType to_dtype(nb::handle object) {
  PyArray_Descr* descriptor = nullptr;
  PyArray_DescrConverter(object.ptr(), &descriptor);
  const nb::object owner = checked(descriptor);
  if (const std::optional<DType> dtype = find_dtype(descriptor); dtype && PyDataType_ISNOTSWAPPED(descriptor))
    return *dtype;
  throw Unsupported(std::string("Twinfold has no dtype ") + nb::str(owner).c_str());
}

Scalar to_scalar(nb::handle object) {
  const std::optional<Scalar> scalar = find_scalar(object);
  return scalar ? *scalar : to_array(object).scalar();
}

Device to_device(nb::handle object) {
  if (nb::isinstance<DeviceObject>(object)) return nb::inst_ptr<DeviceObject>(object)->device;
  if (nb::isinstance<nb::str>(object)) return Device(nb::str(object).c_str());
  throw TypeError(std::string("a device is a Device or a name such as 'cuda', not ") +
                  nb::repr(object).c_str());
}

std::int64_t to_integer(nb::handle object, PyObject* on_overflow) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), on_overflow);
  if (value == -1 && PyErr_Occurred() != nullptr) nb::raise_python_error();
  return value;
}

Dims to_dims(nb::handle object) {
  if (PySequence_Check(object.ptr()) == 0 || PySequence_Size(object.ptr()) < 0) {
    PyErr_Clear();  // A 0-d array is a sequence with no length.
    return to_integer(object);
  }
  Dims dims;
  for (const nb::handle item : object) dims.push_back(to_integer(item));
  return dims;
}

nb::object to_python(DType dtype) { return nb::borrow(reinterpret_cast<PyObject*>(descriptor_of(dtype))); }

nb::object to_python(const Scalar& scalar) {
  std::uint64_t bits = scalar.bits();
  return checked(PyArray_Scalar(&bits, descriptor_of(scalar.dtype()), nullptr));
}

nb::object to_python(Device device) { return nb::cast(DeviceObject{device}); }

nb::object to_python(const Dims& dims) {
  return checked(PyArray_IntTupleFromIntp(dims.size(), dims.begin()));
}

void bind_values(nb::module_& module) {
  bind_dtypes(module);
  bind_device(module);
}

}  // namespace twinfold::python
