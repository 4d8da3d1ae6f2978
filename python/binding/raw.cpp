// Raw kernels. `twinfold._raw` adds what need not be fast.
#include "bind.hpp"
#include "completion.hpp"
#include "define.hpp"
#include "ndarray.hpp"
// Python.h must come first.
#include <nanobind/stl/vector.h>

#include "twinfold/raw.hpp"

namespace twinfold::python {
namespace {

/// Without `on_done`, it waits as a plain call does. That is called as by the module's `submit`.
void launch(const RawFunction& function, const nb::tuple& values, const Dims& grid, const Dims& block,
            std::int64_t shared, MaybeDevice device, bool check, nb::handle on_done) {
  std::vector<RawArgument> arguments;
  arguments.reserve(values.size());
  for (const nb::handle value : values) {
    Array wrapped;
    if (is_plain_ndarray(value)) {
      arguments.emplace_back(view_of(value));
    } else if (const std::optional<Operand> operand = find_operand(value, wrapped)) {
      arguments.emplace_back(*operand);
    } else if (RawArgument* directed = nullptr; nb::try_cast(value, directed, false) && directed != nullptr) {
      arguments.push_back(*directed);
    } else {
      arguments.emplace_back(to_array(python_function("twinfold._raw", "as_argument")(value)));
    }
  }
  const LaunchOptions options{grid, block, shared, device, check};
  if (on_done.is_none()) return function(arguments, options);
  start_work(
      [&](const OnDone& end) {
        function.submit(arguments, options, end);
        return std::function<void()>();
      },
      on_done,
      [](const std::exception_ptr& error) {
        if (error) std::rethrow_exception(error);
        return nb::none();
      });
}

}  // namespace

void bind_raw(nb::module_& module) {
  const nb::class_<RawFunction> function(module, "RawFunction");
  nb::class_<RawModule>(module, "RawModule")
      .def(nb::init<std::string, std::vector<std::string>>())
      .def("get_function", &RawModule::get_function);
  const nb::class_<RawArgument> directed(module, "Directed");
  module.def("as_in", In);
  module.def("as_out", Out);
  module.def("as_in_out", InOut);
  define(module, "launch", launch);
}

}  // namespace twinfold::python
