// The Python type `Array`. It is written against the C API, since each operator makes one and frees one.
#pragma once

#include <optional>
#include <vector>

#include "python.hpp"
#include "twinfold/array.hpp"

namespace twinfold::python {

struct ArrayObject {
  PyObject header;
  Array array;
  /// An export that lasts as long as this object, for protocols that never say when they are done.
  PyObject* standing_export;
  PyObject* weak_references;
};

extern PyTypeObject* array_type;

inline bool is_array(nb::handle object) { return Py_IS_TYPE(object.ptr(), array_type); }
inline const Array& array_of(nb::handle object) {
  return reinterpret_cast<ArrayObject*>(object.ptr())->array;
}

nb::object to_python(Array array);
/// Takes whatever `asarray` takes.
Array to_array(nb::handle object);
nb::tuple to_tuple(const std::vector<Array>& arrays);
std::vector<Array> to_arrays(nb::handle objects);
/// Takes the common operands: an `Array`, an ndarray, or a number. `wrapped` keeps an ndarray's wrapper
/// alive.
std::optional<Operand> find_operand(nb::handle object, Array& wrapped);

/// The same, and whatever `asarray` takes.
Operand to_operand(nb::handle object, Array& wrapped);

// The type's slots, from the files that define them.
void add_operator_slots(std::vector<PyType_Slot>& slots);
void add_indexing_slots(std::vector<PyType_Slot>& slots);
void add_buffer_slots(std::vector<PyType_Slot>& slots);

void bind_array(nb::module_& module);

}  // namespace twinfold::python
