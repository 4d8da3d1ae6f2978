// NVRTC, NVIDIA's run-time compiler, which is found and loaded at first use.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace twinfold::raw::nvrtc {

struct Output {
  /// A cubin, or PTX if the options name a virtual architecture.
  std::string code;
  /// The symbol for each of the name expressions.
  std::vector<std::string> symbols;
};

/// Both throw a DeviceError if there is no NVRTC whose major version is at most `driver_major`.
std::string version(int driver_major);
Output compile(int driver_major, const std::string& source, std::span<const std::string> expressions,
               std::span<const std::string> options);

}  // namespace twinfold::raw::nvrtc
