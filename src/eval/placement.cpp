#include "eval/placement.hpp"

#include "core/fail.hpp"

namespace twinfold::engine {

Route& route() {
  thread_local constinit Route current;
  return current;
}

bool runs_on_cpu(Device device) {
  const Placement& placement = route().placement;
  return device.is_cpu() && !placement.is_automatic && placement.device.value_or(cpu).is_cpu();
}

bool can_mix(Device a, Device b) {
  return (a.is_cpu() && route().may_use(b)) || (b.is_cpu() && route().may_use(a));
}

Device common_device(std::string_view operation, Device a, Device b) {
  if (a != b && !can_mix(a, b))
    fail<ValueError>(R"({}: the operands are on {} and {}; move one with to_device("{}"))", operation, a, b,
                     a.is_cpu() ? b : a);
  return a.is_cpu() ? b : a;
}

}  // namespace twinfold::engine
