#include "runtime/cuda/module.hpp"

#include <array>
#include <bit>
#include <memory>

#include "core/fail.hpp"

namespace twinfold::runtime::cuda {

std::string assemble(const Context& context, std::string ptx) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);

  // The driver writes to the log and to the options' values for as long as the link lives.
  std::array<char, 4096> log{};
  std::array options{JitOption::error_log, JitOption::error_log_bytes};
  std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
  LinkHandle link = nullptr;
  driver.link_create(options.size(), options.data(), values.data(), &link);
  const std::unique_ptr<OpaqueLink, Result (*)(LinkHandle)> owner(link, driver.link_destroy.unchecked);

  const auto check = [&](Result result, const char* call) { driver.check(result, call, log.data()); };
  check(driver.link_add_data.unchecked(link, JitInput::ptx, ptx.data(), ptx.size() + 1, "twinfold", 0,
                                       nullptr, nullptr),
        driver.link_add_data.name);
  void* cubin = nullptr;
  std::size_t bytes = 0;
  check(driver.link_complete.unchecked(link, &cubin, &bytes), driver.link_complete.name);
  return {static_cast<const char*>(cubin), bytes};
}

Module::Module(const Context& context, const std::string& code)
    : context_(context), handle_(context, context.driver().module_unload) {
  const Context::Scope scope(context);
  context.driver().module_load(handle_.receiver(), code.c_str());
}

Function::Function(std::shared_ptr<const Module> module, const char* name) : module_(std::move(module)) {
  const Context& context = module_->context();
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  driver.module_get_function(&handle_, module_->handle(), name);
  most_threads_ = driver.attribute(handle_, FunctionAttribute::max_threads);
  static_shared_bytes_ = driver.attribute(handle_, FunctionAttribute::static_shared_bytes);
  most_dynamic_shared_bytes_ =
      driver.attribute(context.device_handle(), DeviceAttribute::max_shared_bytes) - static_shared_bytes_;
  default_dynamic_shared_bytes_ = driver.attribute(handle_, FunctionAttribute::max_dynamic_shared_bytes);
}

void Function::launch(const Geometry& geometry, StreamHandle stream, void** arguments) const {
  const auto& [grid, block, shared_bytes] = geometry;
  if (geometry.threads() > most_threads_)
    fail<ValueError>("a block has {} threads, and the kernel's registers or launch bounds allow {}",
                     geometry.threads(), most_threads_);
  if (static_cast<int>(shared_bytes) > most_dynamic_shared_bytes_)
    fail<ValueError>(
        "shared memory of {} bytes is over the {} that this GPU has beside the kernel's {} static ones",
        shared_bytes, most_dynamic_shared_bytes_, static_shared_bytes_);
  const Driver& driver = module_->context().driver();
  // Always the most, so that another thread's launch cannot lower it under this one.
  if (static_cast<int>(shared_bytes) > default_dynamic_shared_bytes_)
    driver.function_set_attribute(handle_, FunctionAttribute::max_dynamic_shared_bytes,
                                  most_dynamic_shared_bytes_);
  driver.launch_kernel(handle_, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes, stream,
                       arguments, nullptr);
}

}  // namespace twinfold::runtime::cuda
