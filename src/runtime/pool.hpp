// One device's memory: blocks in a few sizes, kept for reuse once they are dropped.
#pragma once

#include <vector>

#include "runtime/backend.hpp"
#include "runtime/memory.hpp"

namespace twinfold::runtime {

/// The blocks in use and in the cache never add up to more than the limit. The cache holds at most an eighth
/// of the backend's capacity, and gives up its oldest blocks first. On the host, where freeing waits for
/// nothing, it also makes way for a new block if it holds over twice what was ever in use, and 256 MiB.
class Pool {
 public:
  static constexpr std::size_t max_cached_blocks = 1024;

  /// Reads TWINFOLD_GPU_MEMORY_LIMIT if the device is a GPU.
  Pool(Backend& backend, Device device);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { release_cache(); }

  Memory allocate(std::size_t bytes);
  std::size_t spare_bytes() const;
  void release_cache() noexcept { shrink_cache_to(0); }

 private:
  friend class Memory;

  struct Block {
    std::byte* data;
    std::size_t bytes;
  };

  std::byte* take_cached(std::size_t bytes);
  std::byte* take_new(std::size_t bytes);
  void give_back(Block block) noexcept;
  void shrink_cache_to(std::size_t bytes, std::size_t blocks = max_cached_blocks) noexcept;
  void account(std::int64_t bytes_in_use, std::int64_t bytes_cached);
  [[noreturn]] void refuse(std::size_t bytes) const;

  Backend& backend_;
  Device device_;
  std::size_t capacity_;
  std::size_t limit_;
  std::size_t cache_limit_;

  // Guarded by Lock::memory.
  std::size_t bytes_in_use_ = 0;
  std::size_t bytes_cached_ = 0;
  /// As a new block was taken.
  std::size_t most_in_use_ = 0;
  /// Oldest first. A loop finds what it just dropped within the last few entries, still in the CPU's cache.
  std::vector<Block> cache_;
};

}  // namespace twinfold::runtime
