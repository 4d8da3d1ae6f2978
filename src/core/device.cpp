#include "twinfold/device.hpp"

#include <charconv>

#include "core/fail.hpp"

namespace twinfold {

Device::Device(std::string_view name) {
  if (name == "cpu") return;
  gpu_index_ = 0;
  if (name == "cuda") return;
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), gpu_index_);
    if (error == std::errc{} && end == name.end() && gpu_index_ >= 0) return;
  }
  fail<ValueError>(R"(unknown device "{}": use "cpu", "cuda" or "cuda:N")", name);
}

std::string Device::name() const { return is_cpu() ? "cpu" : std::format("cuda:{}", gpu_index_); }

Placement::Placement(std::string_view name) : is_automatic(name == "auto") {
  if (!is_automatic) device = Device(name);
}

}  // namespace twinfold
