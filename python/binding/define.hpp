// Binding a function that takes plain positional arguments. The package gives it NumPy's signature.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "casters.hpp"

namespace twinfold::python {

using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;

/// Stands for an integer parameter, whose conversion then names what is wrong with an argument.
template <class Integer>
struct Checked {
  Integer value;
  operator Integer() const { return value; }
};

template <class Parameter>
using Taken = std::conditional_t<std::is_same_v<Parameter, std::int64_t> ||
                                     std::is_same_v<Parameter, std::optional<std::int64_t>>,
                                 Checked<Parameter>, Parameter>;

/// Lets every argument be None, which nanobind would otherwise refuse before the conversion sees it.
template <class Result, class... Parameters>
void define(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  module.def(
      name, [function](Taken<Parameters>... arguments) { return function(arguments...); },
      (static_cast<void>(sizeof(Parameters)), nb::arg().none())...);
}

template <class Integer>
Checked<Integer> to_checked(nb::handle object) {
  if (!std::is_integral_v<Integer> && object.is_none()) return {};
  return {to_integer(object)};
}

}  // namespace twinfold::python

template <class Integer>
struct nanobind::detail::type_caster<twinfold::python::Checked<Integer>>
    : twinfold::python::Caster<twinfold::python::Checked<Integer>, twinfold::python::to_checked<Integer>> {};
