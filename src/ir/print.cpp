#include <format>
#include <ranges>

#include "core/fail.hpp"
#include "ir/program.hpp"

namespace twinfold::ir {
namespace {

constexpr std::array opcode_names{
    "constant",     "parameter",     "group_index", "thread_index", "lane_numbers", "add",       "subtract",
    "multiply",     "multiply_high", "divide",      "remainder",    "minimum",      "maximum",   "sqrt",
    "fma",          "floor",         "ceil",        "trunc",        "rint",         "canonical", "convert",
    "negate",       "absolute",      "copysign",    "bit_and",      "bit_or",       "bit_xor",   "shift_left",
    "shift_right",  "leading_zeros", "byte_swap",   "equal",        "not_equal",    "less",      "less_equal",
    "select",       "bitcast",       "number_bits", "shuffle",      "lookup",       "any_lane",  "exchange",
    "load",         "store",         "gather",      "scatter",      "raise",        "prefetch",  "barrier",
    "variable",     "read",          "write",       "begin_if",     "begin_else",   "end_if",    "begin_loop",
    "break_unless", "end_loop"};
static_assert(opcode_names.size() == static_cast<std::size_t>(Opcode::end_loop) + 1);

constexpr std::array space_names{"global", "streaming", "group", "local"};
constexpr std::array likelihood_names{"", " likely", " rare"};

bool has_result(Opcode opcode) {
  return opcode <= Opcode::load || opcode == Opcode::gather || opcode == Opcode::variable ||
         opcode == Opcode::read;
}

void print_details(std::back_insert_iterator<std::string> out, const Instruction& instruction) {
  const std::uint64_t immediate = instruction.immediate;
  switch (instruction.opcode) {
    case Opcode::constant:
      std::format_to(out, " {:#x}", immediate);
      break;
    case Opcode::parameter:
      std::format_to(out, " {}", immediate);
      break;
    case Opcode::shuffle:
      std::format_to(out, " pattern {}", immediate);
      break;
    case Opcode::lookup:
      std::format_to(out, " table {}", immediate);
      break;
    case Opcode::load:
    case Opcode::store:
    case Opcode::gather:
    case Opcode::scatter:
    case Opcode::raise:
      std::format_to(out, " {} align {}", space_names[static_cast<std::size_t>(instruction.space)],
                     immediate);
      break;
    case Opcode::begin_if:
      std::format_to(out, "{}", likelihood_names[immediate]);
      break;
    default:
      break;
  }
}

}  // namespace

std::string to_string(const Program& program) {
  std::string text;
  const auto out = std::back_inserter(text);
  std::format_to(out,
                 "parameters {}, group size {}, resident groups {}, group scratch {}, local scratch {}\n",
                 program.parameters, program.group_size, program.resident_groups, program.group_scratch_bytes,
                 program.local_scratch_bytes);
  for (const auto& [number, pattern] : std::views::enumerate(program.patterns)) {
    std::format_to(out, "pattern {}:", number);
    for (const int lane : pattern) std::format_to(out, " {}", lane);
    text.push_back('\n');
  }
  for (const auto& [number, table] : std::views::enumerate(program.tables)) {
    std::format_to(out, "table {}: {}", number, table.dtype);
    for (const std::uint64_t bits : table.bits) std::format_to(out, " {:#x}", bits);
    text.push_back('\n');
  }

  int depth = 0;
  for (Id id = 0; id < std::ssize(program.instructions); ++id) {
    const Instruction& instruction = program.instructions[id];
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::begin_else || opcode == Opcode::end_if || opcode == Opcode::end_loop) --depth;
    std::format_to(out, "{:{}}", "", 2 * depth);
    if (has_result(opcode))
      std::format_to(out, "%{}: {}x{} = ", id, instruction.type.dtype, instruction.type.lanes);
    std::format_to(out, "{}", opcode_names[static_cast<std::size_t>(opcode)]);
    for (const Id operand : instruction.operands)
      if (operand != none) std::format_to(out, " %{}", operand);
    print_details(out, instruction);
    text.push_back('\n');
    if (opcode == Opcode::begin_if || opcode == Opcode::begin_else || opcode == Opcode::begin_loop) ++depth;
  }
  return text;
}

}  // namespace twinfold::ir
