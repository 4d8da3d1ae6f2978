// `x[key]` and `x[key] = value`.
#include "array_object.hpp"
// Python.h must come first.
#include <forward_list>

#include "errors.hpp"
#include "values.hpp"

namespace twinfold::python {
namespace {

/// Bounds that are too large are clipped, as in Python.
std::optional<std::int64_t> to_bound(PyObject* bound) {
  if (bound == Py_None) return {};
  return std::max(to_integer(bound, nullptr), -PY_SSIZE_T_MAX);
}

/// To NumPy, bools and 0-d arrays are advanced indices even though they have `__index__`.
bool is_position(PyObject* key) {
  if (is_array(key)) return array_of(key).is_scalar() && is_integer(array_of(key).dtype());
  return PyIndex_Check(key) != 0 && !PyBool_Check(key) && PySequence_Check(key) == 0;
}

/// The indices in a key, and the arrays to which they refer.
class Key {
 public:
  explicit Key(PyObject* key) {
    const std::span<PyObject* const> items =
        PyTuple_Check(key) ? std::span(PySequence_Fast_ITEMS(key), PyTuple_GET_SIZE(key))
                           : std::span(&key, 1);
    indices.reserve(items.size());
    for (PyObject* const item : items) indices.push_back(to_index(item));
  }

  std::vector<Index> indices;

 private:
  Index to_index(PyObject* key) {
    if (PySlice_Check(key)) {
      const auto* const slice = reinterpret_cast<PySliceObject*>(key);
      return Slice{to_bound(slice->start), to_bound(slice->stop), to_bound(slice->step).value_or(1)};
    }
    if (key == Py_None) return newaxis;
    if (key == Py_Ellipsis) return ellipsis;
    if (is_position(key)) return to_integer(key, PyExc_IndexError);
    if (is_array(key)) return array_of(key);
    return arrays_.emplace_front(
        to_array(python_function("twinfold._indexing", "as_index")(nb::handle(key))));
  }

  std::forward_list<Array> arrays_;
};

PyObject* get(PyObject* self, PyObject* key) {
  return guarded([&] { return to_python(array_of(self).index(Key(key).indices)); });
}

int set(PyObject* self, PyObject* key, PyObject* value) {
  return guarded_status([&] {
    if (value == nullptr) throw ValueError("cannot delete the elements of an array");
    Array wrapped;
    std::optional<Operand> source = find_operand(value, wrapped);
    if (!source)
      source = wrapped =
          to_array(python_function("twinfold._indexing", "as_source")(nb::handle(self), nb::handle(value)));
    array_of(self).assign(Key(key).indices, *source);
  });
}

Py_ssize_t length(PyObject* self) {
  const Shape& shape = array_of(self).shape();
  if (!shape.empty()) return shape[0];
  PyErr_SetString(PyExc_TypeError, "a 0-d array has no length and cannot be iterated over");
  return -1;
}

PyObject* item(PyObject* self, Py_ssize_t position) {
  return guarded([&] { return to_python(array_of(self)[position]); });
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

}  // namespace

void add_indexing_slots(std::vector<PyType_Slot>& slots) {
  slots.insert(slots.end(), {slot(Py_mp_subscript, get), slot(Py_mp_ass_subscript, set),
                             slot(Py_sq_length, length), slot(Py_sq_item, item), slot(Py_tp_iter, iterate)});
}

}  // namespace twinfold::python
