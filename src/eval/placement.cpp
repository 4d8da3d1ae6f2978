#include "eval/placement.hpp"

#include "core/fail.hpp"

namespace twinfold::engine {

std::optional<Device>& host_work_device() {
  thread_local std::optional<Device> device;
  return device;
}

bool can_mix(Device, Device) { return false; }

Device common_device(std::string_view operation, Device a, Device b) {
  if (!can_mix(a, b))
    fail<ValueError>(R"({}: the operands are on {} and {}; move one with to_device("{}"))", operation, a, b,
                     a.is_cpu() ? b : a);
  return a.is_cpu() ? b : a;
}

}  // namespace twinfold::engine
