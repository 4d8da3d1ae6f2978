#include "array_object.hpp"

#include <structmember.h>

#include <functional>

#include "errors.hpp"
#include "gil.hpp"
#include "ndarray.hpp"
#include "twinfold/fuse.hpp"
#include "twinfold/manipulation.hpp"
#include "values.hpp"

namespace twinfold::python {
namespace {

/// Freed objects, kept for the next operators under the GIL.
struct {
  std::array<ArrayObject*, 64> objects;
  std::size_t count = 0;
} spares;

void deallocate(PyObject* self) {
  auto* const object = reinterpret_cast<ArrayObject*>(self);
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  Py_XDECREF(object->standing_export);
  if (!is_exiting()) std::destroy_at(&object->array);
  if (spares.count < spares.objects.size())
    spares.objects[spares.count++] = object;
  else
    PyObject_Free(self);
  Py_DECREF(array_type);
}

nb::object to_python(std::integral auto value) { return nb::cast(value); }
using python::to_python;

template <auto getter>
PyGetSetDef property(const char* name, const char* doc) {
  const auto get = [](PyObject* self, void*) {
    return guarded([&] { return to_python(std::invoke(getter, array_of(self))); });
  };
  return {name, get, nullptr, doc, nullptr};
}

/// In a fused function, arrays stand in for ndarrays. Code that tests for one, as NumPy's own does, would
/// otherwise take them for scalars or lists, and give other values without an error.
PyObject* apparent_class(PyObject* self, void* /*closure*/) {
  const Array& array = array_of(self);
  const bool stands_in = FusedCall::is_active() && array.device().is_cpu() && !array.is_scalar();
  return Py_NewRef(stands_in ? &PyArray_Type : array_type);
}

}  // namespace

PyTypeObject* array_type;

nb::object to_python(Array array) {
  auto* const object = spares.count == 0 ? PyObject_New(ArrayObject, array_type)
                                         : reinterpret_cast<ArrayObject*>(PyObject_Init(
                                               &spares.objects[--spares.count]->header, array_type));
  if (object != nullptr) {
    std::construct_at(&object->array, std::move(array));
    object->standing_export = nullptr;
    object->weak_references = nullptr;
  }
  return checked(object);
}

Array to_array(nb::handle object) {
  if (is_array(object)) return array_of(object);
  if (is_plain_ndarray(object)) return view_of(object);
  return array_of(python_function("twinfold._conversion", "asarray")(object));
}

nb::tuple to_tuple(const std::vector<Array>& arrays) {
  nb::list list;
  for (const Array& array : arrays) list.append(to_python(array));
  return nb::tuple(list);
}

std::vector<Array> to_arrays(nb::handle objects) {
  std::vector<Array> arrays;
  for (const nb::handle object : objects) arrays.push_back(to_array(object));
  return arrays;
}

std::optional<Operand> find_operand(nb::handle object, Array& wrapped) {
  if (is_array(object)) return array_of(object);
  if (!is_plain_ndarray(object)) return find_scalar(object);
  wrapped = view_of(object);
  // NumPy turns its scalars into 0-d arrays on the way here, and they must combine with arrays on any device.
  return wrapped.ndim() == 0 ? Operand(wrapped.scalar()) : Operand(wrapped);
}

Operand to_operand(nb::handle object, Array& wrapped) {
  const std::optional<Operand> operand = find_operand(object, wrapped);
  return operand ? *operand : Operand(wrapped = to_array(object));
}

void bind_array(nb::module_& module) {
  static std::array properties{
      property<&Array::shape>("shape", "The length of each axis."),
      property<&Array::strides>("strides", "The step along each axis, in bytes."),
      property<&Array::pitch>("pitch", "The bytes from one row to the next, as a raw kernel sees them."),
      property<&Array::ndim>("ndim", "The number of axes."),
      property<&Array::size>("size", "The number of elements."),
      property<&Array::dtype>("dtype", "The type of the elements, as a NumPy dtype."),
      property<&Array::device>("device", "Where the elements live."),
      property<&Array::T>("T", "A view with the axes reversed."),
      property<&matrix_transpose>("mT", "A view with the last two axes swapped."),
      property<&Array::is_read_only>("is_read_only", "Whether writing to the array is an error."),
      property<&Array::is_byte_swapped>("is_byte_swapped",
                                        "Whether the memory has the other byte order, which `dtype` omits."),
      property<&Array::is_scalar>("is_scalar",
                                  "Whether NumPy would have a scalar here: a copy, which `+=` rebinds."),
      PyGetSetDef{"__class__", apparent_class, nullptr, nullptr, nullptr},
      PyGetSetDef{}};
  static std::array members{PyMemberDef{"__weaklistoffset__", T_PYSSIZET,
                                        offsetof(ArrayObject, weak_references), READONLY, nullptr},
                            PyMemberDef{}};
  static char doc[] =
      "An array on the CPU or a GPU, used as NumPy's are. Make one with `asarray`, `zeros` and their kin.\n\n"
      "Operations are recorded, and run fused when a value is needed.";

  std::vector<PyType_Slot> slots{slot(Py_tp_dealloc, deallocate), slot(Py_tp_getset, properties.data()),
                                 slot(Py_tp_members, members.data()), slot(Py_tp_doc, doc)};
  add_operator_slots(slots);
  add_indexing_slots(slots);
  add_buffer_slots(slots);
  slots.emplace_back();
  PyType_Spec spec{"twinfold.Array", sizeof(ArrayObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  nb::object type = checked(PyType_FromSpec(&spec));
  module.attr("Array") = type;
  array_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

}  // namespace twinfold::python
