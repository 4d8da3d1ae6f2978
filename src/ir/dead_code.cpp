#include "ir/passes.hpp"

namespace twinfold::ir {
namespace {

bool is_observable(Opcode opcode) {
  return opcode == Opcode::store || opcode == Opcode::scatter || opcode == Opcode::raise ||
         opcode == Opcode::prefetch || opcode == Opcode::barrier;
}

/// For each instruction, those besides its operands that must stay if it does: the region around it, a
/// region's other markers, and a variable's writes.
std::vector<std::vector<Id>> find_companions(const Program& program) {
  std::vector<std::vector<Id>> companions(program.instructions.size());
  std::vector<Id> open_regions;
  for (Id id = 0; id < std::ssize(program.instructions); ++id) {
    const Instruction& instruction = program.instructions[id];
    if (!open_regions.empty()) companions[id].push_back(open_regions.back());
    switch (instruction.opcode) {
      case Opcode::write:
        companions[instruction.operands[0]].push_back(id);
        break;
      case Opcode::begin_if:
      case Opcode::begin_loop:
        open_regions.push_back(id);
        break;
      case Opcode::begin_else:
      case Opcode::break_unless:
        companions[open_regions.back()].push_back(id);
        break;
      case Opcode::end_if:
      case Opcode::end_loop:
        companions[open_regions.back()].push_back(id);
        open_regions.pop_back();
        break;
      default:
        break;
    }
  }
  return companions;
}

std::vector<bool> find_live(const Program& program) {
  const auto companions = find_companions(program);
  std::vector<bool> live(program.instructions.size());
  std::vector<Id> pending;
  const auto keep = [&](Id id) {
    if (id == none || live[id]) return;
    live[id] = true;
    pending.push_back(id);
  };
  for (Id id = 0; id < std::ssize(program.instructions); ++id)
    if (is_observable(program.instructions[id].opcode)) keep(id);
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    for (const Id operand : program.instructions[id].operands) keep(operand);
    for (const Id companion : companions[id]) keep(companion);
  }
  return live;
}

}  // namespace

void remove_dead_code(Program& program) {
  const std::vector<bool> live = find_live(program);
  std::vector<Id> renamed(live.size(), none);
  Id kept = 0;
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id]) continue;
    Instruction instruction = program.instructions[id];
    for (Id& operand : instruction.operands)
      if (operand != none) operand = renamed[operand];
    renamed[id] = kept;
    program.instructions[kept++] = instruction;
  }
  program.instructions.resize(kept);
}

}  // namespace twinfold::ir
