// The parts of the module `twinfold._core` that have no header of their own.
#pragma once

#include "python.hpp"

namespace twinfold::python {

void bind_operations(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_evaluation(nb::module_& module);
void bind_arrangement(nb::module_& module);
void bind_raw(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_fused(nb::module_& module);
void bind_random(nb::module_& module);
void bind_exchange(nb::module_& module);

}  // namespace twinfold::python
