// Names of the places where arrays live and kernels run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twinfold/error.hpp"

namespace twinfold {

/// Only a name: a GPU that is not there is an error when it is first used.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;
  /// "cpu", "cuda" or "cuda:1". Anything else is a ValueError.
  explicit Device(std::string_view name);
  static constexpr Device cuda(int index = 0) {
    if (index < 0) throw ValueError("Device::cuda: the index " + std::to_string(index) + " is negative");
    Device device;
    device.gpu_index_ = index;
    return device;
  }

  constexpr bool is_cpu() const { return gpu_index_ < 0; }
  /// The CUDA ordinal, or -1 for the CPU.
  constexpr int gpu_index() const { return gpu_index_; }
  /// "cpu" or "cuda:0".
  std::string name() const;

  friend constexpr bool operator==(Device, Device) = default;

 private:
  int gpu_index_ = -1;
};

inline constexpr Device cpu{};

/// Where a fused function sends its work on host arrays: by default nowhere, else through a device, or
/// through whichever is faster.
struct Placement {
  constexpr Placement() = default;
  constexpr Placement(Device through) : device(through) {}
  /// "auto", or a device's name.
  explicit Placement(std::string_view name);

  std::optional<Device> device;
  bool is_automatic = false;

  friend constexpr bool operator==(const Placement&, const Placement&) = default;
};

/// What an array on a GPU is stored in. On the CPU all four are ordinary memory.
enum class MemoryKind : std::uint8_t {
  ordinary,
  pitched,  ///< each row starts at a multiple of 512 bytes
  managed,  ///< the host can touch it too, and its pages move to whoever does
  pinned,   ///< page-locked host memory, which the GPU reads and writes over the link
};

/// The CPU, then every usable GPU.
std::vector<Device> devices();
/// The first GPU, else the CPU.
Device best_device();
/// Where new arrays go when no device is named: TWINFOLD_DEVICE, else the CPU.
Device default_device();
/// The hardware behind a name, such as "NVIDIA H100 80GB HBM3".
std::string describe(Device device);

}  // namespace twinfold
