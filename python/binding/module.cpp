// The extension module `twinfold._core`.
#define TWINFOLD_DEFINE_NUMPY_API
#include "array_object.hpp"
#include "bind.hpp"
#include "completion.hpp"
#include "errors.hpp"
#include "gil.hpp"
#include "ndarray.hpp"
#include "values.hpp"

NB_MODULE(_core, module) {
  using namespace twinfold::python;
  if (PyArray_ImportNumPyAPI() < 0) nb::raise_python_error();
  // Users' globals and daemon threads may hold objects past the interpreter's exit, which is no fault.
  nb::set_leak_warnings(false);
  release_gil_when_blocking();

  module.attr("version") = TWINFOLD_VERSION;
  module.attr("max_rank") = twinfold::max_rank;
  bind_errors(module);
  bind_values(module);
  bind_array(module);
  bind_ndarray(module);
  bind_operations(module);
  bind_functions(module);
  bind_evaluation(module);
  bind_arrangement(module);
  bind_raw(module);
  bind_compare(module);
  bind_completion(module);
  bind_fused(module);
  bind_random(module);
  bind_exchange(module);
}
