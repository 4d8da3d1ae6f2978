#include "runtime/host.hpp"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <ranges>
#include <vector>

#include "core/bits.hpp"

namespace twinfold::runtime::host {
namespace {

using std::filesystem::path;

/// The numbers at the start of a file. There are none if it is absent or says "max".
std::vector<std::int64_t> numbers_in(const path& file) {
  std::ifstream stream(file);
  return std::views::istream<std::int64_t>(stream) | std::ranges::to<std::vector>();
}

/// The folders of this process's control groups and of their ancestors, whose limits all apply. Version 1
/// mounts a tree for each controller, and version 2 has one tree for all.
std::vector<path> control_groups(const path& root, const char* controller) {
  const path mount = root / "sys/fs/cgroup";
  std::vector<path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    const bool unified = controllers.empty();
    if (!unified && !std::format(",{},", controllers).contains(std::format(",{},", controller))) continue;
    folders.push_back(unified ? mount : mount / controller);
    for (const path& part : path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

int processors(const path& root) {
  cpu_set_t mask;
  std::int64_t count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : get_nprocs();
  for (const path& group : control_groups(root, "cpu")) {
    std::vector<std::int64_t> ration;  // so much processor time in each period
    for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"})
      ration.append_range(numbers_in(group / file));
    if (ration.size() == 2 && ration[0] > 0 && ration[1] > 0)
      count = std::min(count, ceil_div(ration[0], ration[1]));
  }
  return static_cast<int>(count);
}

std::size_t memory_bytes(const path& root) {
  struct sysinfo system{};
  sysinfo(&system);
  std::size_t memory = system.totalram * system.mem_unit;
  for (const path& group : control_groups(root, "memory"))
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      for (const std::size_t limit : numbers_in(group / file)) memory = std::min(memory, limit);
  return memory + system.totalswap * system.mem_unit;
}

std::int64_t cache_bytes(const path& root) {
  // Not sysconf, which on AMD processors adds up the caches of all the chiplets, even outside a virtual
  // machine's share.
  std::int64_t kibibytes = 0;
  for (int index = 0;; ++index) {
    const auto size = numbers_in(root / std::format("sys/devices/system/cpu/cpu0/cache/index{}/size", index));
    if (size.empty()) break;
    kibibytes = std::max(kibibytes, size[0]);
  }
  constexpr std::int64_t typical_bytes = 32 << 20;
  return kibibytes > 0 ? kibibytes << 10 : typical_bytes;
}

std::string processor_name() {
  constexpr std::string_view label = "model name\t: ";
  std::ifstream stream("/proc/cpuinfo");
  for (std::string line; std::getline(stream, line);)
    if (line.starts_with(label)) return line.substr(label.size());
  return "CPU";
}

}  // namespace twinfold::runtime::host
