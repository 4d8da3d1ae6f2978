// Binding a function that takes plain positional arguments. The package gives it NumPy's signature.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "casters.hpp"

namespace twinfold::python {

using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;
using MaybeAxes = std::optional<Dims>;

/// Lets every argument be None, which nanobind would otherwise refuse before the conversion sees it.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}

}  // namespace twinfold::python
