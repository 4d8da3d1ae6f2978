// Timing a function on every device, and checking that the devices agree.
#pragma once

#include <string>

#include "twinfold/fuse.hpp"

namespace twinfold {

struct DeviceReport {
  Device device;
  /// From host arrays to host arrays: the first call, which may compile, and a later one.
  double first_seconds = 0;
  double seconds_with_copies = 0;
  /// With the arrays on the device.
  double seconds = 0;
  /// The bytes of the inputs and results over `seconds`.
  double bytes_per_second = 0;
  /// Elements whose bits are not the CPU's, among the results and the inputs as the function left them.
  std::int64_t differing = 0;
};

/// The CPU comes first.
using Comparison = std::vector<DeviceReport>;

namespace detail {
using ArrayFunction = std::function<std::vector<Array>(const std::vector<Array>&)>;
Comparison compare(const ArrayFunction& function, const std::vector<Array>& inputs);
/// The time of a call: the median of five batches of at least 5 ms.
double steady_seconds(const std::function<void()>& call, Device device);
/// Three digits and a unit: "12.5 ms".
std::string format_seconds(double seconds);
}  // namespace detail

/// Calls `function` many times, fused, on copies of the inputs.
template <class Function, std::same_as<Array>... Inputs>
Comparison compare(const Function& function, const Inputs&... inputs) {
  return detail::compare(
      [&](const std::vector<Array>& arrays) {
        auto next = arrays.begin();
        std::tuple<Inputs...> arguments{static_cast<const Inputs&>(*next++)...};
        if constexpr (std::is_void_v<decltype(std::apply(function, arguments))>) {
          std::apply(function, arguments);
          return std::vector<Array>();
        } else {
          return detail::arrays_in(std::apply(function, arguments));
        }
      },
      {inputs...});
}

/// A table.
std::string to_string(const Comparison& comparison);

}  // namespace twinfold
