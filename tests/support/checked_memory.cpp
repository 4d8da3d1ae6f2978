#include "support/checked_memory.hpp"

#include "core/fail.hpp"

namespace twinfold::testing {
namespace {

bool is_scratch(ir::Space space) { return space == ir::Space::group || space == ir::Space::local; }

}  // namespace

CheckedMemory::CheckedMemory(const ir::Program& program, const FindMemory& find_memory)
    : find_memory_(find_memory),
      local_bytes_(program.local_scratch_bytes),
      group_scratch_(program.group_scratch_bytes),
      local_scratch_(local_bytes_ * program.group_size) {}

std::byte* CheckedMemory::locate(ir::Space space, std::uint64_t address, int bytes, int thread) {
  std::span<std::byte> memory = group_scratch_;
  std::uint64_t offset = address;
  if (space == ir::Space::local)
    memory = std::span(local_scratch_).subspan(thread * local_bytes_, local_bytes_);
  if (!is_scratch(space)) {
    const auto offset_in = [&](std::span<std::byte> span) {
      return address - reinterpret_cast<std::uintptr_t>(span.data());
    };
    if (offset_in(recent_memory_) >= recent_memory_.size()) recent_memory_ = find_memory_(address);
    memory = recent_memory_;
    offset = offset_in(memory);
  }
  if (offset >= memory.size() || offset + bytes > memory.size())
    fail<Fault>("{} bytes at {:#x} are out of bounds", bytes, address);
  return &memory[offset];
}

CheckedMemory::History& CheckedMemory::history_of(const std::byte* place) {
  const auto address = reinterpret_cast<std::uintptr_t>(place);
  if (const std::uintptr_t page = address / page_bytes; page != recent_page_.first)
    recent_page_ = {page, pages_[page].data()};
  return recent_page_.second[address % page_bytes];
}

std::byte* CheckedMemory::touch_atomically(std::uint64_t address, int bytes, int thread) {
  if (address % bytes != 0) fail<Fault>("{:#x} is not aligned to {} bytes", address, bytes);
  std::byte* place = locate(ir::Space::global, address, bytes, thread);
  for (int i = 0; i < bytes; ++i) {
    History& history = history_of(place + i);
    if (history.read.phase != 0 || history.written.phase != 0)
      fail<Fault>("a race at {:#x}, which has had a plain access", address);
    history.is_atomic = true;
  }
  return place;
}

std::byte* CheckedMemory::touch(ir::Space space, std::uint64_t address, int bytes, int thread, bool writes) {
  std::byte* place = locate(space, address, bytes, thread);
  const auto check_order = [&](Visit earlier, const char* deed) {
    if (is_from_earlier_group(earlier))
      fail<Fault>("a race at {:#x}, which another group has {}", address, deed);
    if (earlier.phase == phase_ && earlier.thread != thread)
      fail<Fault>("a race at {:#x}, which another thread has {} since the last barrier", address, deed);
  };
  for (int i = 0; i < bytes; ++i) {
    auto& [read, written, is_atomic] = history_of(place + i);
    if (is_atomic) fail<Fault>("a race at {:#x}, which has been changed atomically", address);
    if (is_scratch(space) && written.phase < first_phase_) {
      if (!writes) fail<Fault>("scratch at {:#x} was never written", address);
      read = written = {};
    }
    check_order(written, "written");
    if (writes) {
      check_order(read, "read");
      written = {phase_, thread};
    } else if (!is_from_earlier_group(read)) {
      read = {phase_, read.phase == phase_ && read.thread != thread ? several_threads : thread};
    }
  }
  return place;
}

}  // namespace twinfold::testing
