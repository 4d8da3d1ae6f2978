#include "support/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/machine.hpp"
#include "support/checked_memory.hpp"
#include "support/lanes.hpp"

namespace twinfold::testing {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Opcode;

/// For each instruction that may jump, the one after which it goes on. Checks on the way that every operand
/// is in scope.
std::vector<Id> find_jumps(const ir::Program& program) {
  const auto& instructions = program.instructions;
  std::vector<Id> jumps(instructions.size(), ir::none), open;
  std::vector<bool> in_scope(instructions.size());
  for (Id id = 0; id < std::ssize(instructions); ++id) {
    for (const Id operand : instructions[id].operands)
      if (operand != ir::none && !in_scope[operand])
        fail<Fault>("%{} uses %{} outside its region", id, operand);
    in_scope[id] = true;
    const Opcode opcode = instructions[id].opcode;
    if (opcode == Opcode::begin_else || opcode == Opcode::end_if || opcode == Opcode::end_loop) {
      for (; instructions[open.back()].opcode == Opcode::break_unless; open.pop_back())
        jumps[open.back()] = id;
      jumps[open.back()] = id;
      if (opcode == Opcode::end_loop) jumps[id] = open.back();
      std::fill(in_scope.begin() + open.back(), in_scope.begin() + id, false);
      open.pop_back();
    }
    if (opcode >= Opcode::begin_if && opcode != Opcode::end_if && opcode != Opcode::end_loop)
      open.push_back(id);
  }
  return jumps;
}

bool waits(const Instruction& instruction) {
  return instruction.opcode == Opcode::barrier || instruction.opcode == Opcode::exchange;
}

class Launch {
 public:
  Launch(const ir::Program& program, std::span<const Word> arguments, const FindMemory& find_memory)
      : program_(program),
        arguments_(arguments),
        jumps_(find_jumps(program)),
        memory_(program, find_memory),
        threads_(program.group_size) {
    std::size_t words = 0;
    for (const Instruction& instruction : program.instructions)
      offsets_.push_back(std::exchange(words, words + instruction.type.lanes));
    // Threads that never wait for each other run one at a time, and can share their registers.
    const std::size_t stride = std::ranges::any_of(program.instructions, waits) ? words : 0;
    registers_.resize(words + stride * (threads_.size() - 1));
    for (int index = 0; index < program.group_size; ++index)
      threads_[index] = {index, 0, registers_.data() + index * stride};
  }

  void run_group(std::int64_t group) {
    group_ = group;
    memory_.begin_group();
    for (Thread& thread : threads_) thread.next = 0;
    while (true) {
      for (std::size_t first = 0; first < threads_.size(); first += warp_size)
        run_warp(
            std::span(threads_).subspan(first, std::min<std::size_t>(warp_size, threads_.size() - first)));
      if (!are_together(threads_)) fail<Fault>("a barrier that not all the threads of group {} reach", group);
      if (has_ended(threads_[0])) return;
      memory_.pass_barrier();
      for (Thread& thread : threads_) ++thread.next;
    }
  }

 private:
  struct Thread {
    int index;
    Id next;
    Word* registers;
  };

  bool has_ended(const Thread& thread) const { return thread.next == std::ssize(program_.instructions); }

  static bool are_together(std::span<const Thread> threads) {
    return std::ranges::all_of(threads, [&](const Thread& thread) { return thread.next == threads[0].next; });
  }

  std::span<Word> lanes(const Thread& thread, Id id) const {
    if (id == ir::none) return {};
    return {thread.registers + offsets_[id], static_cast<std::size_t>(program_.instructions[id].type.lanes)};
  }

  /// Until each of its threads has ended or is at a barrier.
  void run_warp(std::span<Thread> warp) {
    const auto exchanges = [&](const Thread& thread) {
      return !has_ended(thread) && program_.instructions[thread.next].opcode == Opcode::exchange;
    };
    while (true) {
      for (Thread& thread : warp) run_thread(thread);
      if (std::ranges::none_of(warp, exchanges)) return;
      if (!are_together(warp)) fail<Fault>("an exchange that not all the threads of a warp reach");
      for (Thread& thread : warp) {
        const auto [value, source, unused] = program_.instructions[thread.next].operands;
        const Word giver = lanes(thread, source)[0];
        if (giver >= warp.size()) fail<Fault>("an exchange with thread {}, which is not in the warp", giver);
        std::ranges::copy(lanes(warp[giver], value), lanes(thread, thread.next++).begin());
      }
    }
  }

  void run_thread(Thread& thread) {
    try {
      for (; !has_ended(thread) && !waits(program_.instructions[thread.next]); ++thread.next) step(thread);
    } catch (const Fault& fault) {
      fail<Fault>("instruction {}, in thread {} of group {}: {}", thread.next, thread.index, group_,
                  fault.what());
    }
  }

  void step(Thread& thread) {
    const Instruction& instruction = program_.instructions[thread.next];
    const auto [first, second, third] = instruction.operands;
    const std::span<Word> result = lanes(thread, thread.next), a = lanes(thread, first),
                          b = lanes(thread, second), c = lanes(thread, third);
    const DType dtype = instruction.type.dtype;
    switch (instruction.opcode) {
      case Opcode::constant:
        std::ranges::fill(result, instruction.immediate & all_bits(dtype));
        break;
      case Opcode::parameter:
        result[0] = arguments_[instruction.immediate] & all_bits(dtype);
        break;
      case Opcode::group_index:
        result[0] = group_;
        break;
      case Opcode::thread_index:
        result[0] = thread.index;
        break;
      case Opcode::lane_numbers:
        for (std::size_t i = 0; i < result.size(); ++i) result[i] = i & all_bits(dtype);
        break;
      case Opcode::shuffle:
        std::ranges::transform(
            program_.patterns[instruction.immediate], result.begin(),
            [&](std::size_t lane) { return lane < a.size() ? a[lane] : b[lane - a.size()]; });
        break;
      case Opcode::lookup:
        std::ranges::transform(a, result.begin(),
                               [&bits = program_.tables[instruction.immediate].bits](Word index) {
                                 if (index >= bits.size())
                                   fail<Fault>("entry {} is outside a table of {}", index, bits.size());
                                 return bits[index];
                               });
        break;
      case Opcode::any_lane:
        result[0] = std::ranges::max(a);
        break;
      case Opcode::load:
      case Opcode::gather:
        transfer(thread, instruction, a, result, c, false);
        break;
      case Opcode::store:
      case Opcode::scatter:
        transfer(thread, instruction, a, b, c, true);
        break;
      case Opcode::raise:
        if (c.empty() || c[0]) {
          auto& held = *reinterpret_cast<std::int32_t*>(memory_.touch_atomically(a[0], 4, thread.index));
          held = std::max(held, static_cast<std::int32_t>(b[0]));
        }
        break;
      case Opcode::variable:
      case Opcode::read:
        std::ranges::copy(a, result.begin());
        break;
      case Opcode::write:
        std::ranges::copy(b, a.begin());
        break;
      case Opcode::begin_if:
      case Opcode::break_unless:
      case Opcode::begin_else:
      case Opcode::end_loop:
        if (a.empty() || !a[0]) thread.next = jumps_[thread.next];
        break;
      case Opcode::prefetch:
      case Opcode::end_if:
      case Opcode::begin_loop:
        break;
      default:
        compute(instruction.opcode, program_.instructions[first].type.dtype, dtype, result, a.data(),
                (b.empty() ? a : b).data(), (c.empty() ? a : c).data());
    }
  }

  void transfer(const Thread& thread, const Instruction& instruction, std::span<const Word> addresses,
                std::span<Word> values, std::span<const Word> mask, bool writes) {
    const int size = itemsize(instruction.type.dtype);
    const bool is_scattered = addresses.size() > 1;
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      if (!writes) values[lane] = 0;
      if (!mask.empty() && !mask[mask.size() > 1 ? lane : 0]) continue;
      const Word base = addresses[is_scattered ? lane : 0];
      if ((base & (instruction.immediate - 1)) != 0)
        fail<Fault>("{:#x} is not aligned to {} bytes", base, instruction.immediate);
      std::byte* place = memory_.touch(instruction.space, is_scattered ? base : base + lane * size, size,
                                       thread.index, writes);
      if (writes)
        std::memcpy(place, &values[lane], size);
      else
        std::memcpy(&values[lane], place, size);
    }
  }

  const ir::Program& program_;
  std::span<const Word> arguments_;
  std::vector<Id> jumps_;
  CheckedMemory memory_;
  std::vector<std::size_t> offsets_;
  std::vector<Word> registers_;
  std::vector<Thread> threads_;
  std::int64_t group_ = 0;
};

}  // namespace

void interpret(const ir::Program& program, std::int64_t groups, std::span<const std::uint64_t> arguments,
               const FindMemory& find_memory) {
  if (std::ssize(arguments) != program.parameters)
    fail<Fault>("{} arguments for {} parameters", arguments.size(), program.parameters);
  const DefaultFloatMode float_mode;
  Launch launch(program, arguments, find_memory);
  for (std::int64_t group = 0; group < groups; ++group) launch.run_group(group);
}

}  // namespace twinfold::testing
