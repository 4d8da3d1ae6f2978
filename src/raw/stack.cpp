#include "raw/stack.hpp"

#include <sys/mman.h>

#include <atomic>

#include "core/fail.hpp"

namespace twinfold::raw {
namespace {

/// A guard costs two of the 65,530 mappings that Linux allows a process, and each host thread may need 1024
/// stacks. Past this many, only a thread's first stack gets one.
constexpr int most_guards = 8192;
std::atomic<int> guard_count = 0;

}  // namespace

Stack::Stack(std::size_t number)
    : mapping_(static_cast<std::byte*>(mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0))) {
  if (mapping_ == MAP_FAILED)
    fail<MemoryError>("out of memory on cpu: cannot allocate a stack for a raw kernel");
  // The odd step keeps the stacks' tops out of each other's cache sets.
  top_ = mapping_ + mapped_bytes - number * 320 % (mapped_bytes - guard_bytes - bytes);
  is_guarded_ = (number == 0 || guard_count < most_guards) && mprotect(mapping_, guard_bytes, PROT_NONE) == 0;
  if (is_guarded_) ++guard_count;
}

Stack::~Stack() {
  munmap(mapping_, mapped_bytes);
  if (is_guarded_) --guard_count;
}

[[gnu::no_sanitize_address]] void Stack::probe() {
  [[maybe_unused]] const char unused =
      *(static_cast<const volatile char*>(__builtin_frame_address(0)) - probed_bytes);
}

}  // namespace twinfold::raw
