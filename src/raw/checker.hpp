// Finding accesses out of bounds, and data races, in one launch of a raw kernel on the CPU.
#pragma once

#include <functional>
#include <unordered_map>

#include "raw/module.hpp"
#include "raw/prelude/abi.h"

namespace twinfold::raw {

class Checker {
 public:
  /// `locate` gives "line 7" for an address in the kernel's code.
  Checker(const runtime::Geometry& geometry, std::function<std::string(const void*)> locate)
      : geometry_(geometry), locate_(std::move(locate)) {}

  // The memory that the kernel may touch. Races are found to within `granule` bytes.
  void add_global(std::string name, std::span<const std::byte> memory, int granule);
  void add_shared(std::string name, std::span<const std::byte> memory);
  void add_unchecked(std::span<const std::byte> memory);

  /// Throws a KernelError if the access is at fault.
  void touch(std::span<const std::byte> bytes, twinfold_raw::Touch kind, std::int64_t block, int thread,
             const void* code);
  void pass_block_barrier() { block_barrier_ = ++clock_; }
  void pass_warp_barrier(int warp) { warp_barriers_[warp] = ++clock_; }

 private:
  struct Visit {
    std::int64_t block = -1, time = 0;
    const void* code = nullptr;
    int thread = 0;
    twinfold_raw::Touch kind{};
  };
  /// Of two readers in different threads, at least one differs from any later writer.
  struct History {
    Visit write;
    std::array<Visit, 2> reads;
  };
  struct Area {
    std::string name;
    std::span<const std::byte> memory;
    /// 0 if it is not checked for races.
    int granule;
    bool is_shared;
    std::unordered_map<std::int64_t, History> histories{};
  };

  Area& area_of(std::span<const std::byte> bytes, const Visit& visit);
  bool is_concurrent(const Visit& earlier, const Visit& now, const Area& area) const;
  std::string describe(const Visit& visit) const;

  const runtime::Geometry& geometry_;
  std::function<std::string(const void*)> locate_;
  std::vector<Area> areas_;
  std::int64_t clock_ = 0, block_barrier_ = 0;
  std::array<std::int64_t, runtime::Geometry::most_threads / warp_size> warp_barriers_{};
};

}  // namespace twinfold::raw
