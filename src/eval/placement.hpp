// Which device runs a piece of work.
#pragma once

#include <optional>
#include <string_view>

#include "twinfold/device.hpp"

namespace twinfold::engine {

/// The device through which this thread sends work on host arrays, inside a fused call that names one.
std::optional<Device>& host_work_device();

/// Whether arrays on two different devices may meet in one operation.
bool can_mix(Device a, Device b);

/// Where the result of such an operation lives. If they may not meet, a ValueError that names the fix.
Device common_device(std::string_view operation, Device a, Device b);

}  // namespace twinfold::engine
