// The host's processors as a device.
#pragma once

#include "runtime/backend.hpp"

namespace twinfold::runtime {

/// Reads TWINFOLD_CPU and TWINFOLD_THREADS. Starts no thread.
std::unique_ptr<Backend> make_cpu_backend();

}  // namespace twinfold::runtime
