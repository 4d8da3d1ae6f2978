#include "runtime/cpu/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "core/bits.hpp"
#include "ir/program.hpp"

namespace twinfold::runtime {
namespace {

constexpr std::size_t alignment = 64;
static_assert(alignment % ir::scratch_alignment == 0);

constexpr std::size_t huge_page = 2 << 20;
/// A multiple of the ordinary page size on every processor.
constexpr std::size_t page = 64 << 10;

/// It has no destructor, so it stays usable by the destructors of globals, which run after the thread's own.
struct Scratch {
  std::byte* data = nullptr;
  std::size_t bytes = 0;

  void clear() {
    free_on_host(data, bytes);
    *this = {};
  }
};

constinit thread_local Scratch scratch;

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
  if (scratch.data == nullptr || bytes > scratch.bytes) [[unlikely]] {
    thread_local const struct ClearAtThreadExit {
      ~ClearAtThreadExit() { scratch.clear(); }
    } clear_at_thread_exit;
    scratch.clear();
    const std::size_t size = std::bit_ceil(std::max(bytes, page));
    if (std::byte* data = allocate_on_host(size)) scratch = {data, size};
  }
  return scratch.data;
}

}  // namespace twinfold::runtime
