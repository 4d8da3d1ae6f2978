// The stack of a fiber that runs a raw kernel's threads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twinfold::raw {

/// Pages that are never touched cost nothing. Below it lies a guard, on which an overflow faults.
class Stack {
 public:
  /// CUDA allows a thread 512 KiB. The rest is for calls back into the library.
  static constexpr std::size_t bytes = 576 << 10;

  /// `number` counts a host thread's stacks.
  explicit Stack(std::size_t number);
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  std::byte* top() const { return top_; }
  bool holds(const std::byte* address) const { return address >= mapping_ + guard_bytes && address < top_; }
  bool guards(std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(mapping_) < guard_bytes;
  }

  /// Faults now if the stack is nearly used up, and not later, inside a function that holds a lock.
  static void probe();

 private:
  static constexpr std::size_t guard_bytes = 64 << 10, probed_bytes = 32 << 10;
  static constexpr std::size_t mapped_bytes = guard_bytes + bytes + (64 << 10);

  std::byte* mapping_;
  std::byte* top_;
  bool is_guarded_;
};

}  // namespace twinfold::raw
