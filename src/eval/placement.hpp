// Which device runs a piece of work.
#pragma once

#include <string_view>

#include "twinfold/device.hpp"

namespace twinfold::engine {

/// Where a thread sends its work on host arrays. A fused call with a placement sets it for its length.
struct Route {
  Placement placement;
  /// More evaluations may follow within the call, so what is uploaded is worth keeping.
  bool keeps_mirrors = false;
  /// If automatic, the time that the call would have saved so far with its arrays on a GPU.
  double regret_ns = 0;

  bool may_use(Device gpu) const { return placement.is_automatic || placement.device == gpu; }
};
Route& route();

/// Whether work on arrays of this device is sure to run on the CPU.
bool runs_on_cpu(Device device);

/// Whether arrays on two different devices may meet in one operation: on the host, and on the route.
bool can_mix(Device a, Device b);

/// Where the result of an operation on arrays of two devices lives. If they may not meet, a ValueError that
/// names the fix.
Device common_device(std::string_view operation, Device a, Device b);

}  // namespace twinfold::engine
