#include "completion.hpp"

#include "gil.hpp"

namespace twinfold::python {
namespace {

struct Outcome {
  nb::object on_done;
  std::function<nb::object(const std::exception_ptr&)> produce;
  std::exception_ptr error;
  /// Both are guarded by the GIL.
  bool is_starting = true, has_ended = false;
};

}  // namespace

void start_work(const std::function<void(OnDone)>& begin, nb::handle on_done,
                std::function<nb::object(const std::exception_ptr&)> outcome) {
  const nb::object object = nb::cast(Outcome{nb::borrow(on_done), std::move(outcome), {}});
  Outcome& state = *nb::inst_ptr<Outcome>(object);
  begin([owner = keep_alive(object), self = object.ptr(), &state](std::exception_ptr error) {
    state.error = std::move(error);
    with_gil([&] {
      state.has_ended = true;
      if (state.is_starting) return;
      PyObject* const held = Py_NewRef(state.on_done.ptr());
      if (!nb::steal(PyObject_CallOneArg(held, self)).is_valid()) PyErr_WriteUnraisable(held);
      Py_DECREF(held);
    });
  });
  state.is_starting = false;
  if (state.has_ended)
    checked(parking_at_exit([&] { return PyObject_CallOneArg(on_done.ptr(), object.ptr()); }));
}

void bind_completion(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome").def("__call__", [](Outcome& self) {
    // An error's traceback may hold this object, which must not hold the future in turn.
    const Outcome spent = std::exchange(self, {});
    return spent.produce(spent.error);
  });
}

}  // namespace twinfold::python
