#include "runtime/cuda/context.hpp"

#include "core/fail.hpp"

namespace twinfold::runtime::cuda {

Context::Context(const Driver& driver, Device device) : driver_(driver), device_(device) {
  driver.device_get(&device_handle_, device.gpu_index());
  driver.primary_context_retain(&handle_, device_handle_);
}

Context::~Context() { driver_.primary_context_release.unchecked(device_handle_); }

Context::Scope::Scope(const Context& context) : driver_(context.driver_) {
  check_not_forked(driver_, context.device_);
  ContextHandle current = nullptr;
  driver_.context_get_current(&current);
  if (current == context.handle_) return;
  driver_.context_push(context.handle_);
  pushed_ = true;
}

Context::Scope::~Scope() {
  ContextHandle popped = nullptr;
  if (pushed_) driver_.context_pop.unchecked(&popped);
}

void check_not_forked(const Driver& driver, Device device) {
  if (driver.is_lost_to_fork()) [[unlikely]]
    fail<DeviceError>(
        "{} cannot be used: this process was forked from one that had started CUDA. Fork before listing or "
        "using GPUs, or start a new process (in Python, with the \"spawn\" method)",
        device);
}

}  // namespace twinfold::runtime::cuda
