// The three ways to an element-wise operation: an operator, a function of the table, and a NumPy ufunc.
// Each takes the common operands itself, and hands any other call to `twinfold._ufuncs`.
#include <string>

#include "bind.hpp"
#include "casters.hpp"
#include "ndarray.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/product.hpp"

namespace twinfold::python {
namespace {

using Objects = std::span<PyObject* const>;

/// Maps each ufunc that has been seen to its row, and to whether that stands for it only on wide floats.
PyObject* rows_by_ufunc;

nb::object python_half(const char* name) { return python_function("twinfold._ufuncs", name); }
// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
nb::str name_of(Operation operation) { return nb::str(info(operation).name.data()); }

/// Null unless the operands are common ones, and as many as the operation takes.
nb::object try_apply(Operation operation, Objects objects, nb::handle out = {}) {
  if (std::ssize(objects) != info(operation).arity) return {};
  std::array<Array, 3> wrapped;
  std::array<Operand, 3> storage{false, false, false};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    // The commonest are made in place. Copying one whole, just after its fields were written, stalls.
    if (is_array(objects[i])) {
      std::construct_at(&storage[i], array_of(objects[i]));
    } else if (PyFloat_CheckExact(objects[i])) {
      std::construct_at(&storage[i], PyFloat_AS_DOUBLE(objects[i]));
    } else if (const std::optional<Operand> operand = find_operand(objects[i], wrapped[i])) {
      storage[i] = *operand;
    } else {
      return {};
    }
  }
  const std::span operands(storage.data(), objects.size());
  if (!out.is_valid()) return to_python(twinfold::apply(operation, operands));
  if (!is_array(out) && !is_plain_ndarray(out)) return {};
  apply_into(to_array(out), operation, operands);
  return nb::borrow(out);
}

/// The same for a vectorcall whose only keyword, if any, is `out`. Its value follows the operands.
nb::object try_call(Operation operation, Objects operands, PyObject* keywords) {
  if (keywords == nullptr) return try_apply(operation, operands);
  if (PyTuple_GET_SIZE(keywords) != 1 ||
      PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "out") != 0)
    return {};
  PyObject* out = operands.data()[operands.size()];
  if (PyTuple_CheckExact(out) && PyTuple_GET_SIZE(out) == 1) out = PyTuple_GET_ITEM(out, 0);
  return try_apply(operation, operands, out);
}

nb::object forward(nb::handle function, nb::handle first, PyObject* const* arguments, Py_ssize_t count,
                   PyObject* keywords) {
  return checked(PyObject_Vectorcall(checked(PyMethod_New(function.ptr(), first.ptr())).ptr(), arguments,
                                     static_cast<std::size_t>(count), keywords));
}

PyObject* apply_binary(Operation operation, PyObject* x, PyObject* y) {
  return guarded([&] {
    nb::object result = try_apply(operation, std::array{x, y});
    if (result.is_valid()) return result;
    return python_half("operator")(name_of(operation), nb::handle(x), nb::handle(y));
  });
}

PyObject* apply_unary(Operation operation, PyObject* x) {
  return guarded([&] { return try_apply(operation, {&x, 1}); });
}

PyObject* apply_in_place(Operation operation, PyObject* x, PyObject* y) {
  return guarded([&] {
    Array wrapped;
    const std::optional<Operand> operand = find_operand(y, wrapped);
    if (!operand) return python_half("operator")(name_of(operation), nb::handle(x), nb::handle(y), true);
    // Other names may be bound to the object that holds a scalar, so its handle must not be the one rebound.
    Array target = array_of(x);
    twinfold::apply_in_place(target, operation, *operand);
    return array_of(x).is_scalar() ? to_python(std::move(target)) : nb::borrow(x);
  });
}

template <Operation operation>
PyObject* unary(PyObject* x) {
  return apply_unary(operation, x);
}

template <Operation operation>
void add_binary(std::vector<PyType_Slot>& slots, int plain, int in_place) {
  slots.push_back(slot(plain, +[](PyObject* x, PyObject* y) { return apply_binary(operation, x, y); }));
  slots.push_back(slot(in_place, +[](PyObject* x, PyObject* y) { return apply_in_place(operation, x, y); }));
}

template <PyObject* (*apply)(Operation, PyObject*, PyObject*)>
PyObject* power(PyObject* x, PyObject* y, PyObject* modulus) {
  return modulus == Py_None ? apply(Operation::pow, x, y) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare(PyObject* x, PyObject* y, int relation) {
  using enum Operation;
  static_assert(Py_LT == 0 && Py_LE == 1 && Py_EQ == 2 && Py_NE == 3 && Py_GT == 4 && Py_GE == 5);
  static constexpr std::array relations{less, less_equal, equal, not_equal, greater, greater_equal};
  return apply_binary(relations[static_cast<std::size_t>(relation)], x, y);
}

PyObject* multiply_matrices(PyObject* x, PyObject* y) {
  return guarded([&] {
    if (is_array(x) && is_array(y)) return to_python(matmul(array_of(x), array_of(y)));
    return python_half("operator")("matmul", nb::handle(x), nb::handle(y));
  });
}

PyObject* call_function(Operation operation, PyObject* const* arguments, Py_ssize_t count,
                        PyObject* keywords) {
  return guarded([&] {
    nb::object result = try_call(operation, Objects(arguments, count), keywords);
    if (result.is_valid()) return result;
    return forward(python_half("call"), name_of(operation), arguments, count, keywords);
  });
}

template <Operation operation>
PyObject* function(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return call_function(operation, arguments, count, keywords);
}

bool holds_wide_floats(nb::handle object) {
  return is_array(object) && (array_of(object).dtype() == float32 || array_of(object).dtype() == float64);
}

/// The arguments are the ufunc, the name of its method, and the operands.
PyObject* array_ufunc(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    PyObject* const route = count > 2 ? PyDict_GetItem(rows_by_ufunc, arguments[0]) : nullptr;
    if (route != nullptr && PyUnicode_Check(arguments[1]) &&
        PyUnicode_CompareWithASCIIString(arguments[1], "__call__") == 0 &&
        (PyTuple_GET_ITEM(route, 1) == Py_False || holds_wide_floats(arguments[2]))) {
      const auto operation = static_cast<Operation>(PyLong_AsLong(PyTuple_GET_ITEM(route, 0)));
      nb::object result = try_call(operation, Objects(arguments + 2, count - 2), keywords);
      if (result.is_valid()) return result;
    }
    return forward(python_half("array_ufunc"), self, arguments, count, keywords);
  });
}

/// The first lines give `inspect` the signature.
std::string document(const OperationInfo& row) {
  const std::string operands = std::string("x, y, z").substr(0, 3 * row.arity - 2);
  return std::string(row.name) + "(" + operands + ", /, out=None, *, where=True, dtype=None)\n--\n\n" +
         std::string(row.summary);
}

template <Operation operation>
void bind_row(nb::module_& module, nb::list& rows) {
  constexpr const OperationInfo& row = info(operation);
  static const std::string doc = document(row);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
  static PyMethodDef definition = fast_method(row.name.data(), function<operation>, doc.c_str());
  const nb::object bound = checked(PyCFunction_NewEx(&definition, module.ptr(), nb::str("twinfold").ptr()));
  rows.append(
      nb::make_tuple(row.name.data(), row.arity, row.ufunc.data(), bound, static_cast<int>(operation)));
}

}  // namespace

void add_operator_slots(std::vector<PyType_Slot>& slots) {
  using enum Operation;
  add_binary<add>(slots, Py_nb_add, Py_nb_inplace_add);
  add_binary<subtract>(slots, Py_nb_subtract, Py_nb_inplace_subtract);
  add_binary<multiply>(slots, Py_nb_multiply, Py_nb_inplace_multiply);
  add_binary<divide>(slots, Py_nb_true_divide, Py_nb_inplace_true_divide);
  add_binary<floor_divide>(slots, Py_nb_floor_divide, Py_nb_inplace_floor_divide);
  add_binary<remainder>(slots, Py_nb_remainder, Py_nb_inplace_remainder);
  add_binary<bitwise_and>(slots, Py_nb_and, Py_nb_inplace_and);
  add_binary<bitwise_or>(slots, Py_nb_or, Py_nb_inplace_or);
  add_binary<bitwise_xor>(slots, Py_nb_xor, Py_nb_inplace_xor);
  add_binary<bitwise_left_shift>(slots, Py_nb_lshift, Py_nb_inplace_lshift);
  add_binary<bitwise_right_shift>(slots, Py_nb_rshift, Py_nb_inplace_rshift);

  static std::array methods{fast_method("__array_ufunc__", array_ufunc, "Runs NumPy's ufuncs in Twinfold."),
                            PyMethodDef{}};
  slots.insert(slots.end(),
               {slot(Py_nb_power, power<apply_binary>), slot(Py_nb_inplace_power, power<apply_in_place>),
                slot(Py_nb_negative, unary<negative>), slot(Py_nb_positive, unary<positive>),
                slot(Py_nb_absolute, unary<abs>), slot(Py_nb_invert, unary<bitwise_invert>),
                slot(Py_nb_matrix_multiply, multiply_matrices), slot(Py_tp_richcompare, compare),
                slot(Py_tp_methods, methods.data())});
}

void bind_operations(nb::module_& module) {
  nb::list rows;
#define TWINFOLD_OPERATION(name, ...) bind_row<Operation::name>(module, rows);
#include "twinfold/operations.def"
  module.attr("operations") = rows;

  rows_by_ufunc = checked(PyDict_New()).release().ptr();
  module.def("route_ufunc", [](nb::handle ufunc, std::size_t row, bool only_wide_floats) {
    nb::handle{rows_by_ufunc}[ufunc] =
        nb::make_tuple(static_cast<int>(operations.at(row).operation), only_wide_floats);
  });
}

}  // namespace twinfold::python
