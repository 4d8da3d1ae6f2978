// The interpreter's memory, which remembers who last read and wrote each byte.
#pragma once

#include <unordered_map>

#include "support/interpreter.hpp"

namespace twinfold::testing {

/// One launch's view of every space. Groups run one after another.
class CheckedMemory {
 public:
  CheckedMemory(const ir::Program& program, const FindMemory& find_memory);

  void begin_group() { first_phase_ = ++phase_; }
  void pass_barrier() { ++phase_; }

  /// Where the bytes are, if this thread may now read or write them.
  std::byte* touch(ir::Space space, std::uint64_t address, int bytes, int thread, bool writes);
  /// The same for an atomic change of global memory, which races only with plain accesses.
  std::byte* touch_atomically(std::uint64_t address, int bytes, int thread);

 private:
  /// A phase is the time between two of a group's barriers. They are numbered from 1 through the whole
  /// launch.
  struct Visit {
    std::uint32_t phase = 0;
    int thread = 0;
  };
  struct History {
    Visit read, written;
    bool is_atomic = false;
  };

  static constexpr std::size_t page_bytes = 1024;
  static constexpr int several_threads = -1;

  std::byte* locate(ir::Space space, std::uint64_t address, int bytes, int thread);
  History& history_of(const std::byte* place);
  bool is_from_earlier_group(Visit visit) const { return visit.phase != 0 && visit.phase < first_phase_; }

  const FindMemory& find_memory_;
  std::span<std::byte> recent_memory_;
  std::size_t local_bytes_;
  std::vector<std::byte> group_scratch_, local_scratch_;
  std::unordered_map<std::uintptr_t, std::array<History, page_bytes>> pages_;
  std::pair<std::uintptr_t, History*> recent_page_{};
  std::uint32_t phase_ = 0, first_phase_ = 0;
};

}  // namespace twinfold::testing
