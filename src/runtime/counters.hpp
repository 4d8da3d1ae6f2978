// The running totals behind `twinfold::stats`, which says what each one counts.
#pragma once

#include <atomic>
#include <cstdint>

namespace twinfold::runtime {

struct Counters {
  std::atomic<std::int64_t> compiles, disk_hits, plans, launches, allocations;
  std::atomic<std::int64_t> bytes_in_use, bytes_cached, bytes_uploaded, bytes_downloaded;
};

inline constinit Counters counters{};

}  // namespace twinfold::runtime
