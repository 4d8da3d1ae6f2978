#include "runtime/cuda/module.hpp"

#include <array>
#include <bit>
#include <memory>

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

Module::Module(const Context& context, const std::string& cubin) : context_(context) {
  const Context::Scope scope(context);
  context.driver().module_load(&handle_, cubin.data());
}

Module::~Module() { context_.dispose(context_.driver().module_unload, handle_); }

FunctionHandle Module::function(const char* name, int shared_bytes) const {
  const Driver& driver = context_.driver();
  const Context::Scope scope(context_);
  FunctionHandle function = nullptr;
  driver.module_get_function(&function, handle_, name);
  allow_shared_bytes(function, shared_bytes);
  return function;
}

void Module::allow_shared_bytes(FunctionHandle function, int shared_bytes) const {
  constexpr int allowed_by_default = 48 << 10;
  if (shared_bytes > allowed_by_default)
    context_.driver().function_set_attribute(function, FunctionAttribute::max_dynamic_shared_bytes,
                                             shared_bytes);
}

}  // namespace twinfold::runtime::cuda
