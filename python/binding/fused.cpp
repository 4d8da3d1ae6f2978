// The call of a fused function. `twinfold.Fused` derives from this type and adds what need not be fast.
#include "python.hpp"
// Python.h must come first.
#include <structmember.h>

#include "bind.hpp"
#include "boundary.hpp"
#include "casters.hpp"
#include "completion.hpp"
#include "gil.hpp"

namespace twinfold::python {
namespace {

struct FusedObject {
  PyObject header;
  vectorcallfunc vectorcall;
  PyObject* function;
  Placement placement;
  bool strict;
};

FusedObject& fused_of(PyObject* self) { return *reinterpret_cast<FusedObject*>(self); }

/// The strict calls that this thread is inside. Strictness extends to the fused functions that they call.
thread_local int strict_calls = 0;

nb::object invoke(const FusedObject& fused, PyObject* const* arguments, std::size_t count,
                  PyObject* keywords) {
  if (fused.strict) ++strict_calls;
  PyObject* const result =
      parking_at_exit([&] { return PyObject_Vectorcall(fused.function, arguments, count, keywords); });
  if (fused.strict) --strict_calls;
  return nb::steal(result);
}

/// Runs the function inside the boundary. If it raises, the result is null and Python's error is set.
nb::object call_within(Boundary& boundary, const FusedObject& fused, PyObject* const* arguments,
                       Py_ssize_t count, PyObject* keywords) {
  const Py_ssize_t total = count + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0);
  std::pmr::vector<nb::object> inner(boundary.memory());
  inner.reserve(static_cast<std::size_t>(total));
  for (Py_ssize_t i = 0; i < total; ++i) {
    const nb::object label = i < count ? nb::int_(i) : nb::borrow(PyTuple_GET_ITEM(keywords, i - count));
    inner.push_back(boundary.enter(arguments[i], label));
  }
  static_assert(sizeof(nb::object) == sizeof(PyObject*));
  return invoke(fused, reinterpret_cast<PyObject* const*>(inner.data()), static_cast<std::size_t>(count),
                keywords);
}

/// What the function did before it raised still stands, and its error comes before any other.
void leave_after_error(Boundary& boundary) {
  try {
    boundary.leave(nb::none());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count_and_flag, PyObject* keywords) {
  return guarded([&] {
    Boundary boundary(self, fused_of(self).placement);
    const nb::object result =
        call_within(boundary, fused_of(self), arguments, PyVectorcall_NARGS(count_and_flag), keywords);
    if (result.is_valid()) return boundary.leave(result);
    nb::python_error error;
    leave_after_error(boundary);
    throw std::move(error);
  });
}

/// `values` are the positional arguments and then those named by `keywords`. When the work is done, `on_done`
/// gets a function that returns the result or raises the error.
nb::object submit(nb::handle self, const nb::tuple& values, const nb::tuple& keywords, nb::handle on_done) {
  const FusedObject& fused = fused_of(self.ptr());
  const auto boundary = std::make_shared<Boundary>(self, fused.placement);
  const nb::object result =
      call_within(*boundary, fused, PySequence_Fast_ITEMS(values.ptr()),
                  static_cast<Py_ssize_t>(values.size() - keywords.size()), keywords.ptr());
  if (!result.is_valid() && PyErr_ExceptionMatches(PyExc_Exception) == 0) {
    // An interrupt or an exit is meant for the caller, who may never look at the future.
    nb::python_error interruption;
    leave_after_error(*boundary);
    throw std::move(interruption);
  }
  const std::exception_ptr early = result.is_valid() ? nullptr : std::make_exception_ptr(nb::python_error());
  const auto outcome = [=](const std::exception_ptr& late) {
    if (early || late) std::rethrow_exception(early ? early : late);
    return boundary->deliver(result);
  };
  return start_work([&](OnDone end) { return boundary->submit(early ? nb::none() : result, std::move(end)); },
                    on_done, outcome);
}

PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
  return guarded([&] {
    PyObject* function = nullptr;
    PyObject* device = nullptr;
    int strict = 0;
    if (PyArg_ParseTuple(arguments, "OOp:Fused", &function, &device, &strict) == 0) nb::raise_python_error();
    nb::object self = checked(type->tp_alloc(type, 0));
    FusedObject& fused = fused_of(self.ptr());
    fused.vectorcall = call;
    fused.function = Py_NewRef(function);
    fused.placement = device == Py_None         ? Placement()
                      : PyUnicode_Check(device) ? Placement(nb::borrow<nb::str>(device).c_str())
                                                : Placement(to_device(device));
    fused.strict = strict != 0;
    return self;
  });
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(fused_of(self).function);
  return 0;
}

void deallocate(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  Py_XDECREF(fused_of(self).function);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

void bind_fused(nb::module_& module) {
  static std::array members{
      PyMemberDef{"__vectorcalloffset__", T_PYSSIZET, offsetof(FusedObject, vectorcall), READONLY, nullptr},
      PyMemberDef{}};
  std::array slots{slot(Py_tp_new, create),
                   slot(Py_tp_dealloc, deallocate),
                   slot(Py_tp_traverse, traverse),
                   slot(Py_tp_call, PyVectorcall_Call),

                   slot(Py_tp_members, members.data()),
                   PyType_Slot{}};
  PyType_Spec spec{"twinfold._core.Fused", sizeof(FusedObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
                   slots.data()};
  module.attr("Fused") = checked(PyType_FromSpec(&spec));
  module.def("submit", submit);
  module.def("is_fusing", FusedCall::is_active);
  module.def("is_strict", [] { return strict_calls > 0; });
}

}  // namespace twinfold::python
