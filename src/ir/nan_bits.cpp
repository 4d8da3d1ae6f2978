// A NaN is pinned as late as it can be: a sum carried round a loop is pinned once, where it is stored.
#include <utility>

#include "core/bits.hpp"
#include "ir/passes.hpp"

namespace twinfold::ir {
namespace {

/// What a NaN in a value stands for. A move has the greatest meaning among its sources.
enum class Meaning : std::uint8_t {
  /// There is none, or it has the canonical bits already.
  settled,
  /// The canonical NaN, whatever bits the processor gave it.
  canonical,
  /// Its own bits.
  itself,
};

bool is_sign_operation(Opcode opcode) { return opcode >= Opcode::negate && opcode <= Opcode::copysign; }

bool is_move(Opcode opcode) {
  return opcode == Opcode::select || opcode == Opcode::shuffle || opcode == Opcode::exchange ||
         opcode == Opcode::variable || opcode == Opcode::read || opcode == Opcode::write;
}

bool touches_scratch(const Instruction& instruction) {
  return instruction.space == Space::group || instruction.space == Space::local;
}

class Pinning {
 public:
  explicit Pinning(std::vector<Instruction> instructions)
      : source_(std::move(instructions)),
        meanings_(source_.size(), Meaning::settled),
        exact_(source_.size()),
        renamed_(source_.size(), none) {
    // Variables carry facts against the order of the program, so each analysis repeats until it is stable.
    while (spread_meanings()) {
    }
    while (spread_exactness()) {
    }
  }

  std::vector<Instruction> rewrite() && {
    for (Id id = 0; id < std::ssize(source_); ++id) {
      Instruction instruction = source_[id];
      for (int position = 0; position < 3; ++position) {
        Id& operand = instruction.operands[position];
        if (operand == none) continue;
        const bool pins = sees(id, position) && meanings_[operand] == Meaning::canonical;
        operand = pins ? pin(renamed_[operand]) : renamed_[operand];
      }
      const bool on_integers = is_sign_operation(instruction.opcode) && exact_[id];
      renamed_[id] = on_integers ? change_sign(instruction) : append(instruction);
    }
    return std::move(result_);
  }

 private:
  bool is_float(Id id) const { return id != none && is_floating(source_[id].type.dtype); }

  /// Where the instruction puts its value.
  Id destination(Id id) const { return source_[id].opcode == Opcode::write ? source_[id].operands[0] : id; }

  Meaning meaning_of(const Instruction& instruction) const {
    const auto [opcode, dtype] = std::pair(instruction.opcode, instruction.type.dtype);
    if (is_move(opcode)) {
      Meaning greatest = Meaning::settled;
      for (const Id operand : instruction.operands)
        if (is_float(operand)) greatest = std::max(greatest, meanings_[operand]);
      return greatest;
    }
    if (opcode == Opcode::constant) {
      const bool is_nan = (instruction.immediate & ~sign_bit(dtype)) > infinity_bits(dtype);
      return is_nan && instruction.immediate != canonical_nan(dtype) ? Meaning::itself : Meaning::settled;
    }
    if (opcode == Opcode::convert && !is_float(instruction.operands[0])) return Meaning::settled;
    const bool is_arithmetic = opcode >= Opcode::add && opcode <= Opcode::convert;
    return is_arithmetic || touches_scratch(instruction) ? Meaning::canonical : Meaning::itself;
  }

  bool spread_meanings() {
    bool changed = false;
    for (Id id = 0; id < std::ssize(source_); ++id) {
      if (!is_float(id)) continue;
      const Meaning meaning = meaning_of(source_[id]);
      Meaning& known = meanings_[destination(id)];
      changed = changed || meaning > known;
      known = std::max(known, meaning);
    }
    return changed;
  }

  /// Whether the instruction depends on the bits of a NaN in that operand.
  bool sees(Id id, int position) const {
    if (!is_float(source_[id].operands[position]) || touches_scratch(source_[id])) return false;
    const Opcode opcode = source_[id].opcode;
    if (opcode == Opcode::store || opcode == Opcode::scatter || opcode == Opcode::bitcast) return true;
    // The sign of a NaN may pass to a number.
    if (opcode == Opcode::copysign && position == 1) return true;
    return (is_move(opcode) || is_sign_operation(opcode)) && exact_[destination(id)];
  }

  bool spread_exactness() {
    bool changed = false;
    for (auto id = static_cast<Id>(source_.size()) - 1; id >= 0; --id) {
      for (int position = 0; position < 3; ++position) {
        const Id operand = source_[id].operands[position];
        if (!sees(id, position) || meanings_[operand] != Meaning::itself || exact_[operand]) continue;
        exact_[operand] = true;
        changed = true;
      }
    }
    return changed;
  }

  Id append(const Instruction& instruction) {
    result_.push_back(instruction);
    return static_cast<Id>(result_.size()) - 1;
  }

  Id append(Opcode opcode, Type type, Id a, Id b = none, Id c = none) {
    return append({.opcode = opcode, .type = type, .operands = {a, b, c}});
  }

  Id constant(Type type, std::uint64_t bits) { return append({.type = type, .immediate = bits}); }

  Id with_constant(Opcode opcode, Id a, std::uint64_t bits) {
    const Type type = result_[a].type;
    return append(opcode, type, a, constant(type, bits));
  }

  Id bits_of(Id value) {
    const Type type = result_[value].type;
    return append(Opcode::bitcast, {unsigned_like(type.dtype), type.lanes}, value);
  }

  Id pin(Id value) {
    const Id bits = bits_of(value);
    const Type type = result_[value].type, integers = result_[bits].type, bools{bool_, type.lanes};
    Id is_nan = none;
    if (type.dtype == float16) {
      const Id magnitude = with_constant(Opcode::bit_and, bits, sign_bit(float16) - 1);
      is_nan = append(Opcode::less, bools, constant(integers, infinity_bits(float16)), magnitude);
    } else {
      is_nan = append(Opcode::not_equal, bools, value, value);
    }
    const Id nan = constant(integers, canonical_nan(type.dtype));
    return append(Opcode::bitcast, type, append(Opcode::select, integers, is_nan, nan, bits));
  }

  Id change_sign(const Instruction& operation) {
    const std::uint64_t sign = sign_bit(operation.type.dtype);
    Id bits = bits_of(operation.operands[0]);
    bits = operation.opcode == Opcode::negate ? with_constant(Opcode::bit_xor, bits, sign)
                                              : with_constant(Opcode::bit_and, bits, sign - 1);
    if (operation.opcode == Opcode::copysign) {
      const Id new_sign = with_constant(Opcode::bit_and, bits_of(operation.operands[1]), sign);
      bits = append(Opcode::bit_or, result_[bits].type, bits, new_sign);
    }
    return append(Opcode::bitcast, operation.type, bits);
  }

  std::vector<Instruction> source_, result_;
  std::vector<Meaning> meanings_;
  /// The values whose NaNs stand for themselves and are seen, and which must so be made bit for bit.
  std::vector<bool> exact_;
  std::vector<Id> renamed_;
};

}  // namespace

void pin_nan_bits(Program& program) {
  program.instructions = Pinning(std::move(program.instructions)).rewrite();
}

}  // namespace twinfold::ir
