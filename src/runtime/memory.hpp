// Pooled memory on any device.
#pragma once

#include <cstddef>
#include <utility>

#include "twinfold/device.hpp"

namespace twinfold::runtime {

class Pool;

/// Owns a block, and returns it to its device's pool. Since a device works in order, a block may be dropped
/// while launched kernels still use it.
class Memory {
 public:
  Memory() = default;
  Memory(Pool& pool, std::byte* data, std::size_t bytes) : pool_(&pool), data_(data), bytes_(bytes) {}
  Memory(Memory&& other) noexcept
      : pool_(std::exchange(other.pool_, nullptr)), data_(other.data_), bytes_(other.bytes_) {}
  Memory& operator=(Memory other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Memory() {
    if (pool_ != nullptr) release();
  }

  std::byte* data() const { return data_; }

 private:
  void release() noexcept;

  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// At least `bytes` bytes, aligned to 64. A MemoryError gives the device and the sizes.
Memory allocate(Device device, std::size_t bytes);

/// The device's limit, less what is in use. Other libraries and processes may have taken some of it.
std::size_t spare_bytes(Device device);

/// Frees every block that the pools have cached.
void release_cached_memory();

}  // namespace twinfold::runtime
