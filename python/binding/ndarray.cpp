#include "ndarray.hpp"

#include "array_object.hpp"
#include "casters.hpp"
#include "gil.hpp"
#include "twinfold/fuse.hpp"

namespace twinfold::python {
namespace {

struct ExportObject {
  PyObject header;
  std::optional<Export> access;
};

PyTypeObject* export_type;

void deallocate_export(PyObject* self) {
  if (!is_exiting()) std::destroy_at(&reinterpret_cast<ExportObject*>(self)->access);
  PyObject_Free(self);
  Py_DECREF(export_type);
}

void require_host(const Array& array) {
  if (array.is_host_accessible()) return;
  throw TypeError("an array on " + array.device().name() +
                  " does not move to the host by itself; copy it with .to_device('cpu')");
}

nb::object to_ndarray(const Array& array) {
  require_host(array);
  nb::object holder = make_export(array);
  PyArray_Descr* descriptor = descriptor_of(array.dtype());
  nb::object type = array.is_byte_swapped() ? checked(PyArray_DescrNewByteorder(descriptor, NPY_SWAP))
                                            : to_python(array.dtype());
  // NumPy would take a null pointer, which an empty array may have, as a request for memory of its own.
  void* const data = export_of(holder).data() != nullptr ? export_of(holder).data() : holder.ptr();
  const Shape& shape = array.shape();
  nb::object ndarray = checked(PyArray_NewFromDescr(
      &PyArray_Type, reinterpret_cast<PyArray_Descr*>(type.release().ptr()), shape.size(), shape.begin(),
      array.strides().begin(), data, array.is_read_only() ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(ndarray.ptr()), holder.release().ptr()) != 0)
    nb::raise_python_error();
  return ndarray;
}

/// NumPy knows the protocol's formats and contiguity rules, so an ndarray over the memory serves the request.
/// A scalar has no memory to share. NumPy tries this first, and on any error goes on to `__array__`.
int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  buffer->obj = nullptr;
  return guarded_status([&] {
    const Array& array = array_of(self);
    if (array.is_scalar()) throw TypeError("a scalar has no buffer; take its value with .item()");
    require_host(array);
    if (FusedCall::is_active()) python_function("twinfold._fallback", "note_conversion")();
    if (PyObject_GetBuffer(to_ndarray(array).ptr(), buffer, flags) == 0) return;
    nb::python_error error;
    // NumPy refuses with a ValueError, where the protocol asks for a BufferError.
    if (error.matches(PyExc_ValueError))
      nb::raise_from(error, PyExc_BufferError, "the array cannot give such a buffer: %s",
                     nb::str(error.value()).c_str());
    throw std::move(error);
  });
}

}  // namespace

Array view_of(nb::handle ndarray) {
  auto* const source = reinterpret_cast<PyArrayObject*>(ndarray.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(source));
  return view(PyArray_DATA(source), find_dtype(PyArray_DESCR(source)).value(),
              Shape(std::span(PyArray_DIMS(source), rank)),
              {.byte_strides = Dims(std::span(PyArray_STRIDES(source), rank)),
               .read_only = !PyArray_ISWRITEABLE(source),
               .byte_swapped = PyArray_ISBYTESWAPPED(source),
               .owner = keep_alive(ndarray)});
}

nb::object to_numpy(const Array& array) {
  return array.is_scalar() ? to_python(array.scalar()) : to_ndarray(array);
}

nb::object make_export(const Array& array) {
  auto* const object = PyObject_New(ExportObject, export_type);
  nb::object holder = checked(object);
  std::construct_at(&object->access)->emplace(array);
  return holder;
}

const Export& export_of(nb::handle holder) {
  return reinterpret_cast<ExportObject*>(holder.ptr())->access.value();
}

void add_buffer_slots(std::vector<PyType_Slot>& slots) { slots.push_back(slot(Py_bf_getbuffer, get_buffer)); }

void bind_ndarray(nb::module_& module) {
  std::array slots{slot(Py_tp_dealloc, deallocate_export), PyType_Slot{}};
  PyType_Spec spec{"twinfold._core.Export", sizeof(ExportObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  export_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());

  module.def("to_numpy", to_numpy);
  module.def("has_buffer", [](nb::type_object type) {
    return PyType_GetSlot(reinterpret_cast<PyTypeObject*>(type.ptr()), Py_bf_getbuffer) != nullptr;
  });
  module.def("view_of", [](nb::handle ndarray) {
    if (is_plain_ndarray(ndarray)) return view_of(ndarray);
    to_dtype(ndarray.attr("dtype"));  // Names a dtype that Twinfold lacks.
    throw TypeError("view_of: not an ndarray");
  });
}

}  // namespace twinfold::python
