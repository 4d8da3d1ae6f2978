// Kernels that run at once on stored arrays, outside the planner, but in order with recorded work.
#pragma once

#include <bit>
#include <vector>

#include "graph/lock.hpp"
#include "plan/launch.hpp"
#include "runtime/kernel_cache.hpp"
#include "twinfold/manipulation.hpp"

namespace twinfold::api {

/// `x`, or a copy if need be, as such a kernel can read it: on the device, aligned, and in native byte order.
Array native(const Array& x, Device device);
/// The same, and dense in C order.
inline Array plain(const Array& x, Device device) { return native(ascontiguousarray(x), device); }
/// The same in a dtype, and in memory that nobody will change between one kernel and the next.
Array steady(const Array& x, DType dtype);

/// Holds the graph's lock, so that the addresses that it gives stay good.
class Direct {
 public:
  /// Fewer elements do not repay waking a CPU's threads.
  static constexpr std::int64_t least_parallel = 1 << 15;

  explicit Direct(Device device) : device_(device) {}

  /// These give the array's first element, once all earlier work on it has been started.
  std::byte* read(const Array& x);
  std::byte* write(const Array& x);

  /// Runs the kernel that `kernel::schedule` makes from a description. `arguments` is a struct of words.
  template <class Description, class Arguments>
  void launch(std::string_view name, const Description& description, runtime::Grid grid,
              const Arguments& arguments) {
    plan::Launch launch = plan::launch_of(name, description);
    const auto words = std::bit_cast<std::array<std::uint64_t, sizeof(Arguments) / 8>>(arguments);
    runtime::backend(device_).launch(*runtime::find_kernel(device_, std::move(launch.key), launch.build),
                                     grid, words);
    finish();
  }

  /// Call after a launch: it hands memory that others can touch back to them.
  void finish() const;

 private:
  graph::Lock lock_;
  Device device_;
  bool touches_outside_memory_ = false;
};

}  // namespace twinfold::api
