#include "completion.hpp"

#include "errors.hpp"
#include "gil.hpp"

namespace twinfold::python {
namespace {

/// But for `error`, it is guarded by the GIL.
struct Outcome {
  nb::object on_done;
  std::function<nb::object(const std::exception_ptr&)> produce;
  std::function<void()> help;
  std::exception_ptr error;
  /// A thread is in `attend`, and will call `on_done` if the work has ended by then.
  bool is_attended = false;
  bool has_ended = false;
};

/// Runs `body`, during which the work may end.
template <class Body>
void attend(nb::handle object, const Body& body) {
  Outcome& state = *nb::inst_ptr<Outcome>(object);
  state.is_attended = true;
  body();
  state.is_attended = false;
  if (!state.has_ended) return;
  const nb::object on_done = state.on_done;
  const auto deliver = [&] {
    return nb::steal(parking_at_exit([&] { return PyObject_CallOneArg(on_done.ptr(), object.ptr()); }));
  };
  if (deliver().is_valid()) return;
  // An interrupt that came during the work is raised as soon as Python runs, which may be before the outcome
  // is taken.
  nb::python_error interrupt;
  if (state.has_ended) checked(deliver().release().ptr());
  throw std::move(interrupt);
}

void help(nb::handle object) {
  Outcome& state = *nb::inst_ptr<Outcome>(object);
  if (const std::function<void()> take_over = std::exchange(state.help, {}); take_over && !state.has_ended)
    attend(object, [&] {
      void* const thread = release_gil();
      take_over();
      reacquire_gil(thread);
    });
}

}  // namespace

nb::object start_work(const std::function<std::function<void()>(OnDone)>& begin, nb::handle on_done,
                      std::function<nb::object(const std::exception_ptr&)> outcome) {
  nb::object object = nb::cast(Outcome{nb::borrow(on_done), std::move(outcome), {}, {}});
  Outcome& state = *nb::inst_ptr<Outcome>(object);
  OnDone end = [owner = keep_alive(object), self = object.ptr(), &state](std::exception_ptr error) {
    state.error = std::move(error);
    with_gil([&] {
      state.has_ended = true;
      if (state.is_attended) return;
      PyObject* const held = Py_NewRef(state.on_done.ptr());
      if (!nb::steal(PyObject_CallOneArg(held, self)).is_valid()) PyErr_WriteUnraisable(held);
      Py_DECREF(held);
    });
  };
  attend(object, [&] { state.help = begin(std::move(end)); });
  return object;
}

void bind_completion(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome").def("help", help).def("__call__", [](Outcome& self) {
    // An error's traceback may hold this object, which must not hold the future in turn.
    const Outcome spent = std::exchange(self, {});
    return spent.produce(spent.error);
  });
}

}  // namespace twinfold::python
