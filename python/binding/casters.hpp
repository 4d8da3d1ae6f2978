// Lets functions bound with nanobind take and return Twinfold's types, alone or in a `std::optional`.
#pragma once

#include "array_object.hpp"
#include "errors.hpp"
#include "values.hpp"

namespace twinfold::python {

/// Conversions throw, where nanobind's own decline, so that the user reads the cause and not a list of
/// overloads.
template <class Type, Type (*convert)(nb::handle)>
struct Caster {
  using Value = Type;
  template <class Target>
  using Cast = nb::detail::movable_cast_t<Target>;
  template <class Target>
  static constexpr bool can_cast() {
    return true;
  }
  static constexpr auto Name = nb::detail::const_name("object");

  bool from_python(nb::handle source, std::uint32_t, nb::detail::cleanup_list*) {
    value.emplace(convert(source));
    return true;
  }
  static nb::handle from_cpp(const Type& source, nb::rv_policy, nb::detail::cleanup_list*) noexcept {
    return guarded([&] { return to_python(source); });
  }
  explicit operator Type&() { return *value; }
  explicit operator Type&&() { return std::move(*value); }

  std::optional<Type> value;
};

template <auto convert>
auto unless_none(nb::handle source) {
  return source.is_none() ? std::nullopt : std::optional(convert(source));
}

inline OptionalDims to_optional_dims(nb::handle source) { return unless_none<to_dims>(source); }

}  // namespace twinfold::python

#define TWINFOLD_CASTER(Type, convert)                                          \
  template <>                                                                   \
  struct nanobind::detail::type_caster<twinfold::Type>                          \
      : twinfold::python::Caster<twinfold::Type, twinfold::python::convert> {}; \
  template <>                                                                   \
  struct nanobind::detail::type_caster<std::optional<twinfold::Type>>           \
      : twinfold::python::Caster<std::optional<twinfold::Type>,                 \
                                 twinfold::python::unless_none<twinfold::python::convert>> {};

TWINFOLD_CASTER(Array, to_array)
TWINFOLD_CASTER(Device, to_device)
TWINFOLD_CASTER(Dims, to_dims)
TWINFOLD_CASTER(DType, to_dtype)
TWINFOLD_CASTER(Scalar, to_scalar)

template <>
struct nanobind::detail::type_caster<twinfold::OptionalDims>
    : twinfold::python::Caster<twinfold::OptionalDims, twinfold::python::to_optional_dims> {};

#undef TWINFOLD_CASTER
