#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/at_exit.hpp"
#include "core/fail.hpp"
#include "runtime/counters.hpp"
#include "runtime/locks.hpp"
#include "runtime/settings.hpp"

namespace twinfold::runtime {
namespace {

constexpr const char* limit_setting = "TWINFOLD_GPU_MEMORY_LIMIT";
constexpr std::size_t host_allowance = 256 << 20;

/// Rounds up to one of 16 sizes in each doubling, which wastes at most one part in 16.
std::size_t size_class(std::size_t bytes) {
  constexpr std::size_t smallest = 64;
  if (bytes <= smallest) return smallest;
  const std::size_t step = std::max(smallest, std::bit_floor(bytes) / 16);
  return (bytes + step - 1) & -step;
}

/// For the counters that change only under Lock::memory, and so need no locked instruction of their own.
void add(std::atomic<std::int64_t>& counter, std::int64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

std::string readable(std::size_t bytes) {
  if (bytes < 1024) return std::format("{} bytes", bytes);
  const auto power = static_cast<int>(std::bit_width(bytes) - 1) / 10;
  return std::format("{:.2f} {}iB", static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power)),
                     "KMGTPE"[power - 1]);
}

}  // namespace

void Memory::release() noexcept { pool_->give_back({data_, bytes_}); }

Pool::Pool(Backend& backend, Device device)
    : backend_(backend),
      device_(device),
      capacity_(backend.capacity()),
      limit_(capacity_),
      cache_limit_(capacity_ / 8) {
  if (!device.is_cpu())
    if (const auto limit = integer_setting(limit_setting, 0, std::numeric_limits<std::int64_t>::max()))
      limit_ = std::min<std::size_t>(limit_, *limit);
  // Giving a block back must not allocate.
  cache_.reserve(max_cached_blocks);
}

std::size_t Pool::spare_bytes() const {
  const auto lock = hold(Lock::memory);
  return limit_ - bytes_in_use_;
}

Memory Pool::allocate(std::size_t bytes) {
  // The system might grant this, and kill the process once the pages were touched.
  if (bytes > limit_) [[unlikely]]
    refuse(bytes);
  std::size_t size = size_class(bytes);
  std::byte* data = take_cached(size);
  if (data == nullptr) data = take_new(size);
  if (data == nullptr && bytes > 0 && bytes < size) [[unlikely]] {
    size = bytes;
    data = take_new(size);
  }
  if (data == nullptr) [[unlikely]]
    refuse(bytes);
  return {*this, data, size};
}

std::byte* Pool::take_cached(std::size_t bytes) {
  const auto lock = hold(Lock::memory);
  const auto found = std::ranges::find(cache_.rbegin(), cache_.rend(), bytes, &Block::bytes);
  if (found == cache_.rend()) return nullptr;
  std::byte* data = found->data;
  cache_.erase(std::next(found).base());
  const auto moved = static_cast<std::int64_t>(bytes);
  account(moved, -moved);
  add(counters.allocations, 1);
  return data;
}

std::byte* Pool::take_new(std::size_t bytes) {
  // The system may be slow, so it is asked outside the lock, with the bytes already reserved.
  const auto reserved = static_cast<std::int64_t>(bytes);
  std::size_t room = 0;
  {
    const auto lock = hold(Lock::memory);
    if (bytes_in_use_ + bytes > limit_) return nullptr;
    account(reserved, 0);
    room = limit_ - bytes_in_use_;
    most_in_use_ = std::max(most_in_use_, bytes_in_use_);
    if (device_.is_cpu()) room = std::min(room, 2 * most_in_use_ + host_allowance);
  }
  std::byte* data = nullptr;
  const AtExit settle([&] {
    const auto lock = hold(Lock::memory);
    data != nullptr ? add(counters.allocations, 1) : account(-reserved, 0);
  });
  shrink_cache_to(room);
  data = backend_.allocate(bytes);
  if (data == nullptr) {
    release_cache();
    data = backend_.allocate(bytes);
  }
  return data;
}

void Pool::give_back(Block block) noexcept {
  const auto moved = static_cast<std::int64_t>(block.bytes);
  if (block.bytes > cache_limit_) [[unlikely]] {
    backend_.free(block.data, block.bytes);
    const auto lock = hold(Lock::memory);
    return account(-moved, 0);
  }
  while (true) {
    {
      const auto lock = hold(Lock::memory);
      if (bytes_cached_ + block.bytes <= cache_limit_ && cache_.size() < max_cached_blocks) [[likely]] {
        cache_.push_back(block);
        return account(-moved, moved);
      }
    }
    shrink_cache_to(cache_limit_ - block.bytes, max_cached_blocks - 1);
  }
}

void Pool::shrink_cache_to(std::size_t bytes, std::size_t blocks) noexcept {
  while (true) {
    Block oldest{};
    {
      const auto lock = hold(Lock::memory);
      if (bytes_cached_ <= bytes && cache_.size() <= blocks) return;
      oldest = cache_.front();
      cache_.erase(cache_.begin());
      account(0, -static_cast<std::int64_t>(oldest.bytes));
    }
    backend_.free(oldest.data, oldest.bytes);
  }
}

void Pool::account(std::int64_t bytes_in_use, std::int64_t bytes_cached) {
  bytes_in_use_ += bytes_in_use;
  bytes_cached_ += bytes_cached;
  add(counters.bytes_in_use, bytes_in_use);
  add(counters.bytes_cached, bytes_cached);
}

void Pool::refuse(std::size_t bytes) const {
  const auto lock = hold(Lock::memory);
  fail<MemoryError>("out of memory on {}: cannot allocate {} with {} in use, of the {} that {}", device_,
                    readable(bytes), readable(bytes_in_use_), readable(limit_),
                    limit_ < capacity_ ? std::format("{} allows", limit_setting) : "it has");
}

}  // namespace twinfold::runtime
