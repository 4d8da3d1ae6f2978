#include "errors.hpp"

#include <string>

namespace twinfold::python {
namespace {

PyObject* axis_error;
PyObject* compile_error;
PyObject* kernel_error;
PyObject* device_error;
PyObject* internal_error;
PyObject* unsupported_error;

template <class Type>
bool is(const std::exception& error) {
  return dynamic_cast<const Type*>(&error) != nullptr;
}

PyObject* python_type_of(const std::exception& error) {
  if (is<AxisError>(error)) return axis_error;
  if (is<ValueError>(error)) return PyExc_ValueError;
  if (is<Unsupported>(error)) return unsupported_error;
  if (is<TypeError>(error)) return PyExc_TypeError;
  if (is<IndexError>(error)) return PyExc_IndexError;
  if (is<OverflowError>(error)) return PyExc_OverflowError;
  if (is<MemoryError>(error) || is<std::bad_alloc>(error)) return PyExc_MemoryError;
  if (is<CompileError>(error)) return compile_error;
  if (is<KernelError>(error)) return kernel_error;
  if (is<DeviceError>(error)) return device_error;
  return is<InternalError>(error) ? internal_error : PyExc_RuntimeError;
}

PyObject* add_exception(nb::module_& module, const char* name, PyObject* base, const char* doc) {
  const std::string full_name = std::string("twinfold.") + name;
  nb::object type = checked(PyErr_NewExceptionWithDoc(full_name.c_str(), doc, base, nullptr));
  module.attr(name) = type;
  return type.release().ptr();
}

}  // namespace

void set_python_error() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(python_type_of(error), error.what());
  }
}

void bind_errors(nb::module_& module) {
  axis_error = python_function("numpy.exceptions", "AxisError").release().ptr();
  device_error =
      add_exception(module, "DeviceError", PyExc_RuntimeError, "A device is absent or has failed.");
  compile_error =
      add_exception(module, "CompileError", PyExc_RuntimeError, "A raw kernel's source does not compile.");
  kernel_error =
      add_exception(module, "KernelError", PyExc_RuntimeError, "A raw kernel has gone wrong on the CPU.");
  internal_error = add_exception(module, "InternalError", PyExc_RuntimeError,
                                 "A bug in Twinfold, never the caller's mistake.");
  unsupported_error = add_exception(module, "UnsupportedError", PyExc_TypeError,
                                    "A dtype, function or option that NumPy has and Twinfold lacks.");
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      set_python_error();
    }
  });
}

}  // namespace twinfold::python
