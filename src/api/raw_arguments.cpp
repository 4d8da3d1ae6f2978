#include "api/raw_arguments.hpp"

#include <cmath>

#include "api/arrays.hpp"

namespace twinfold::api {
namespace {

using Direction = RawArgument::Direction;
using Passing = raw::Parameter::Passing;

std::array<unsigned, 3> sizes_of(std::string_view kernel, std::string_view what, const Dims& given,
                                 const std::array<std::int64_t, 3>& most) {
  std::array<unsigned, 3> sizes{1, 1, 1};
  if (given.empty() || given.size() > 3)
    fail<ValueError>("{}: the {} {} must have one to three sizes", kernel, what, given);
  for (int axis = 0; axis < given.size(); ++axis) {
    if (given[axis] < 1 || given[axis] > most[axis])
      fail<ValueError>("{}: in the {} {}, {} must be from 1 to {}", kernel, what, given, "xyz"[axis],
                       most[axis]);
    sizes[axis] = static_cast<unsigned>(given[axis]);
  }
  return sizes;
}

}  // namespace

runtime::Geometry geometry_of(std::string_view kernel, const LaunchOptions& options) {
  using runtime::Geometry;
  const Geometry geometry{sizes_of(kernel, "grid", options.grid, {(1U << 31) - 1, 65535, 65535}),
                          sizes_of(kernel, "block", options.block, {1024, 1024, 64}),
                          static_cast<unsigned>(options.shared)};
  if (geometry.threads() > Geometry::most_threads)
    fail<ValueError>("{}: the block {} has more than {} threads", kernel, options.block,
                     Geometry::most_threads);
  if (options.shared < 0 || options.shared > Geometry::most_shared_bytes)
    fail<ValueError>("{}: shared memory of {} bytes is not from 0 to {}", kernel, options.shared,
                     Geometry::most_shared_bytes);
  return geometry;
}

Device device_for(std::span<const RawArgument> arguments, const LaunchOptions& options) {
  if (options.device) return *options.device;
  for (const RawArgument& argument : arguments)
    if (const Array* array = argument.value().array(); array != nullptr && !array->device().is_cpu())
      return array->device();
  return cpu;
}

void check_count(const raw::Function& function, std::size_t arguments) {
  const std::span parameters(function.parameters);
  if (arguments < parameters.size())
    fail<TypeError>("{}: {} has no argument", function.name, parameters[arguments].label);
  if (arguments > parameters.size())
    fail<TypeError>("{}: takes {} arguments, not {}", function.name, parameters.size(), arguments);
}

std::uint64_t number_for(const raw::Function& function, int index, const Operand& argument) {
  const raw::Parameter& parameter = function.parameters[index];
  const std::string_view name = function.name, label = parameter.label;
  if (!parameter.dtype)
    fail<TypeError>("{}: {} is not a number or a pointer; pass it through an array", name, label);
  if (argument.array() != nullptr && argument.array()->ndim() != 0)
    fail<TypeError>("{}: {} takes a number, not an array of shape {}", name, label,
                    argument.array()->shape());
  const Scalar number = argument.array() != nullptr ? argument.array()->scalar() : argument.scalar();
  if (is_floating(number.dtype()) && !is_floating(*parameter.dtype))
    fail<TypeError>("{}: {} takes {}, not the float {}", name, label, *parameter.dtype, to_string(number));
  const auto is_finite = [](Scalar x) { return std::isfinite(x.as<double>()); };
  if (!number.fits(*parameter.dtype) || is_finite(number) != is_finite(number.cast(*parameter.dtype)))
    fail<OverflowError>("{}: {} takes {}, which cannot hold {}", name, label, *parameter.dtype,
                        to_string(number));
  return number.cast(*parameter.dtype).bits();
}

RawPointer array_for(const raw::Function& function, int index, const RawArgument& argument, Device device) {
  const raw::Parameter& parameter = function.parameters[index];
  const std::string_view name = function.name, label = parameter.label;
  const Array* array = argument.value().array();
  if (array == nullptr) fail<TypeError>("{}: {} is a pointer, and takes an array, not a number", name, label);
  if (parameter.dtype && *parameter.dtype != array->dtype())
    fail<TypeError>("{}: {} points to {}, but the array holds {}", name, label, *parameter.dtype,
                    array->dtype());
  if (!array->device().is_cpu() && array->device() != device)
    fail<ValueError>("{}: the array for {} is on {}, and the launch is on {}; move it with to_device", name,
                     label, array->device(), device);
  const bool writes = parameter.passing == Passing::pointer && argument.direction() != Direction::in;
  if (writes && (array->is_read_only() || array->is_scalar() || array->view().layout->may_overlap_itself) &&
      array->size() > 0)
    fail<ValueError>("{}: {} is not const, but its array cannot be written to; wrap it in In()", name, label);
  return {index, *array, argument.direction() != Direction::out || !writes, writes};
}

}  // namespace twinfold::api
