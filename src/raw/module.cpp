#include "raw/module.hpp"

#include <algorithm>

#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "raw/signature.hpp"

namespace twinfold::raw {

void Module::announce(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_:<>,*- ").contains(c);
  };
  if (name.empty() || !std::ranges::all_of(name, is_allowed))
    fail<ValueError>("get_function: {:?} is not a kernel's name", name);
  const Blocking blocking;
  const std::scoped_lock lock(mutex_);
  if (!std::ranges::contains(names_, name)) names_.push_back(name);
}

std::shared_ptr<const Function> Module::find(const std::string& name, Device device, bool checks) {
  const std::pair variant(device.gpu_index(), checks);
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock)
    if (const auto found = variants_[variant].find(name); found != variants_[variant].end())
      return found->second;

  const Blocking blocking;
  const std::scoped_lock lock(mutex_);
  Compiled& compiled = variants_[variant];
  if (compiled.contains(name)) return compiled[name];
  std::vector<std::string> missing = names_;
  std::erase_if(missing, [&](const std::string& each) { return compiled.contains(each); });
  try {
    compile(missing, device, checks, compiled);
  } catch (const CompileError&) {
    // The fault may lie in another name.
    if (missing.size() == 1) throw;
    compile({&name, 1}, device, checks, compiled);
  }
  return compiled[name];
}

void Module::compile(std::span<const std::string> names, Device device, bool checks,
                     Compiled& compiled) const {
  const Functions functions =
      device.is_cpu() ? compile_for_cpu(source_, names, checks) : compile_for_gpu(source_, names, device);
  for (std::size_t i = 0; i < names.size(); ++i) {
    functions[i]->name = names[i];
    label_parameters(source_.text(), names[i], functions[i]->parameters);
    compiled[names[i]] = functions[i];
  }
}

}  // namespace twinfold::raw
