// The kernels in memory, found by a short key so that a hit builds no IR.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "runtime/backend.hpp"

namespace twinfold::runtime {

/// Beyond this many, the kernel that has gone longest without use is dropped.
inline constexpr std::size_t max_cached_kernels = 4096;

/// Equal keys must mean equal programs. `build` is called only on a miss.
std::shared_ptr<const Kernel> find_kernel(Device device, std::string_view key,
                                          const std::function<ir::Program()>& build);

}  // namespace twinfold::runtime
