// NVIDIA GPUs as devices. The first call of any of these loads the driver; all need Lock::devices.
#pragma once

#include "runtime/backend.hpp"

namespace twinfold::runtime::cuda {

/// How many GPUs the driver reports, or 0 if there is no working driver. Starts no context.
int gpu_count();

/// Whether one of those is new enough, and has not been lost in a fork. Starts no context.
bool is_usable(int index);

/// See `detail::gpu_of`.
Device gpu_of(std::uintptr_t address);

/// A GPU that cannot be used is a DeviceError that says why.
std::unique_ptr<Backend> make_backend(Device device);

}  // namespace twinfold::runtime::cuda
