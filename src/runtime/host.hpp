// What Linux says about this machine, and about this process's share of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace twinfold::runtime::host {

// Those that take a `root` look for /proc and /sys under it.

/// The processors in the affinity mask, or fewer if a control group rations processor time.
int processors(const std::filesystem::path& root = "/");

/// Memory and swap, or less if a control group limits memory.
std::size_t memory_bytes(const std::filesystem::path& root = "/");

/// The last-level cache that one core can use.
std::int64_t cache_bytes(const std::filesystem::path& root = "/");

std::string processor_name();

}  // namespace twinfold::runtime::host
