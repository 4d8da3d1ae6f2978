// The random generator. `twinfold.random` wraps it.
#include "twinfold/random.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "define.hpp"

namespace twinfold::python {
namespace {

using random::Generator;

template <auto draw>
Array plain(Generator& generator, const Shape& shape, MaybeDType dtype, MaybeDevice device) {
  return (generator.*draw)(shape, {dtype, device});
}

template <auto draw>
Array with_parameters(Generator& generator, nb::handle first, nb::handle second, const OptionalDims& shape,
                      MaybeDType dtype, MaybeDevice device) {
  std::array<Array, 2> wrapped;
  return (generator.*draw)(to_operand(first, wrapped[0]), to_operand(second, wrapped[1]), shape,
                           {dtype, device});
}

}  // namespace

void bind_random(nb::module_& module) {
  nb::class_<Generator>(module, "Generator")
      .def("__init__", [](Generator* self, std::uint64_t key, std::uint64_t draws,
                          std::uint64_t children) { new (self) Generator({key, draws, children}); })
      .def("state",
           [](const Generator& self) {
             const auto [key, draws, children] = self.state();
             return std::tuple(key, draws, children);
           })
      .def("spawn", &Generator::spawn);
  define(module, "default_rng", random::default_rng);
  define(module, "random", plain<&Generator::random>);
  define(module, "standard_normal", plain<&Generator::standard_normal>);
  define(module, "uniform", with_parameters<&Generator::uniform>);
  define(module, "normal", with_parameters<&Generator::normal>);
  define(
      module, "integers",
      +[](Generator& generator, Scalar low, Scalar high, const Shape& shape, DType dtype, MaybeDevice device,
          bool endpoint) { return generator.integers(low, high, shape, {dtype, device, endpoint}); });
}

}  // namespace twinfold::python
