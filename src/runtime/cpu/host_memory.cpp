#include "runtime/cpu/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "core/bits.hpp"
#include "core/per_thread.hpp"
#include "ir/program.hpp"

namespace twinfold::runtime {
namespace {

constexpr std::size_t alignment = 64;
static_assert(alignment % ir::scratch_alignment == 0);

constexpr std::size_t huge_page = 2 << 20;
/// A multiple of the ordinary page size on every processor.
constexpr std::size_t page = 64 << 10;

class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { free_on_host(data_, bytes_); }

  std::byte* at_least(std::size_t bytes) {
    if (data_ == nullptr || bytes > bytes_) [[unlikely]] {
      free_on_host(data_, bytes_);
      const std::size_t size = std::bit_ceil(std::max(bytes, page));
      data_ = allocate_on_host(size);
      bytes_ = data_ != nullptr ? size : 0;
    }
    return data_;
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace

std::byte* allocate_on_host(std::size_t bytes) noexcept {
  if (bytes < huge_page)
    return static_cast<std::byte*>(std::aligned_alloc(alignment, round_up(bytes, alignment)));
  if (bytes > PTRDIFF_MAX - page) return nullptr;

  // Only aligned ranges get huge pages, which take 512 times fewer faults to fill. So map more, and cut it
  // down.
  const std::size_t length = round_up(bytes, page);
  void* mapping =
      mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapping) % huge_page;
  std::byte* memory = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(memory + length, huge_page - lead);
  madvise(memory, length, MADV_HUGEPAGE);
  return memory;
}

void free_on_host(std::byte* memory, std::size_t bytes) noexcept {
  if (bytes < huge_page)
    std::free(memory);
  else
    munmap(memory, round_up(bytes, page));
}

std::byte* thread_scratch(std::size_t bytes) noexcept {
  try {
    return per_thread<Scratch>().at_least(bytes);
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace twinfold::runtime
