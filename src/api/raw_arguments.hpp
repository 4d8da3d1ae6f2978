// Checking a raw kernel's launch: its sizes against CUDA's limits, and its arguments against its signature.
#pragma once

#include "api/raw_staging.hpp"
#include "twinfold/raw.hpp"

namespace twinfold::api {

runtime::Geometry geometry_of(std::string_view kernel, const LaunchOptions& options);
Device device_for(std::span<const RawArgument> arguments, const LaunchOptions& options);

void check_count(const raw::Function& function, std::size_t arguments);
/// The bits for the parameter at `index`.
std::uint64_t number_for(const raw::Function& function, int index, const Operand& argument);
RawPointer array_for(const raw::Function& function, int index, const RawArgument& argument, Device device);

}  // namespace twinfold::api
