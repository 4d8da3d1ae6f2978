#include "completion.hpp"

#include "gil.hpp"

namespace twinfold::python {
namespace {

struct Outcome {
  nb::object on_done;
  std::function<nb::object(const std::exception_ptr&)> produce;
  std::exception_ptr error;
};

}  // namespace

std::function<void(std::exception_ptr)> completion(
    nb::handle on_done, std::function<nb::object(const std::exception_ptr&)> outcome) {
  const nb::object object = nb::cast(Outcome{nb::borrow(on_done), std::move(outcome), {}});
  return [owner = keep_alive(object), self = object.ptr(),
          &state = *nb::inst_ptr<Outcome>(object)](std::exception_ptr error) {
    state.error = std::move(error);
    call_from_any_thread(state.on_done, self);
  };
}

void bind_completion(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome").def("__call__", [](Outcome& self) {
    // An error's traceback may hold this object, which must not hold the future in turn.
    const Outcome spent = std::exchange(self, {});
    return spent.produce(spent.error);
  });
}

}  // namespace twinfold::python
