// Running recorded work, and watching it.
#pragma once

#include <string>

#include "twinfold/array.hpp"

namespace twinfold {

/// Computes the arrays together, and waits.
void eval(std::span<const Array> arrays);
template <std::same_as<Array>... Arrays>
void eval(const Array& first, const Arrays&... rest) {
  eval(std::array<Array, 1 + sizeof...(rest)>{first, rest...});
}

/// Waits for all the work that has been started on a device.
void synchronize(Device device);

/// The kernels that `eval` would run, and why each ends where it does. Runs nothing.
std::string explain(std::span<const Array> arrays);
inline std::string explain(const Array& array) { return explain({&array, 1}); }

/// Totals for the process, over all devices.
struct Stats {
  std::int64_t compiles = 0;      ///< kernels compiled
  std::int64_t disk_hits = 0;     ///< kernels read from the disk cache instead
  std::int64_t plans = 0;         ///< graphs planned, which is to say misses of the plan cache
  std::int64_t launches = 0;      ///< kernels run
  std::int64_t allocations = 0;   ///< buffers handed out, new or from a pool
  std::int64_t bytes_in_use = 0;  ///< in buffers now
  std::int64_t bytes_cached = 0;  ///< freed, and kept in the pools
  std::int64_t bytes_uploaded = 0;
  std::int64_t bytes_downloaded = 0;
};
Stats stats();

/// Named facts for people: the devices, why there is no GPU if there is none, the driver and the kernel
/// cache.
std::vector<std::pair<std::string, std::string>> environment();

/// Returns the pools' cached memory to the system.
void release_memory();

}  // namespace twinfold
