// The IR: what one thread of a kernel does, as a flat list of typed vector instructions.
//
// A launch runs some number of groups, in any order and perhaps at once, each of `group_size` threads. On a
// CPU a group is one thread with wide vectors; on a GPU it is a block of threads with narrow ones.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "twinfold/dtype.hpp"

namespace twinfold::ir {

/// A vector of any number of lanes. Addresses are int64. Float16 can only be moved and converted, and bool
/// only combined bitwise, compared for equality, selected, shuffled and converted.
struct Type {
  DType dtype = bool_;
  int lanes = 1;

  friend bool operator==(Type, Type) = default;
};

/// An instruction's position in the program, and the name of its result.
using Id = std::int32_t;
inline constexpr Id none = -1;

/// The operands are a, b and c. Unless stated they have the result's type, and lanes are independent.
enum class Opcode : std::uint8_t {
  constant,      ///< `immediate` holds the bits of every lane
  parameter,     ///< one lane, from the low end of the launch's argument word number `immediate`
  group_index,   ///< int64
  thread_index,  ///< int32, within the group
  lane_numbers,  ///< the integers 0, 1, 2, ... across the lanes

  // Arithmetic. Integers wrap; floats round to nearest, and any NaN that they yield is the canonical one.
  add,
  subtract,
  multiply,
  multiply_high,  ///< the upper half of an unsigned product
  divide,         ///< integers truncate; their divisor must not be 0, nor the quotient overflow
  remainder,      ///< of that integer division
  minimum,        ///< NaN wins, and -0 is below +0
  maximum,
  sqrt,
  fma,
  floor,
  ceil,
  trunc,
  rint,
  canonical,  ///< a itself, as the result of arithmetic: free unless its bits are seen
  /// To the result's dtype. A float becomes an integer by truncation, giving an unspecified value if that is
  /// out of range. Bool becomes 0 or 1, and nothing becomes bool. Float16 goes only to and from float32.
  convert,

  // Sign operations on float32 and float64, which keep all other bits.
  negate,
  absolute,
  copysign,

  // Integers; the first three take bools too.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,     ///< a count outside [0, width) gives an unspecified value
  shift_right,    ///< likewise; signed types copy the sign
  leading_zeros,  ///< the width, for 0
  byte_swap,

  // Comparisons give bool. With a NaN, only `not_equal` is true.
  equal,
  not_equal,
  less,
  less_equal,

  // Moves, which keep bits.
  select,       ///< the bool a ? b : c
  bitcast,      ///< to a dtype of the same size
  number_bits,  ///< a bitcast of a float that may give any NaN's bits for a NaN, which saves canonicalising
                ///< it
  shuffle,      ///< lane i is lane `patterns[immediate][i]` of a followed by b; they may differ in lanes
  lookup,       ///< `tables[immediate][a]`, for an int32 a that must be in range
  any_lane,     ///< one bool: whether any lane of the bool a is set
  exchange,     ///< a as thread b (one int32, below 32) of this warp has it. The whole warp must take part

  // Memory, in `space`, at the address a (one lane). The mask c is absent, one bool for the whole access, or
  // a bool for each lane. Masked-off lanes touch no memory and read as zero. Bool is never loaded or stored.
  load,      ///< consecutive lanes; `immediate` is the alignment of a, in bytes
  store,     ///< of b, likewise
  gather,    ///< a has an address for each lane; `immediate` is the alignment of each
  scatter,   ///< of b, likewise
  raise,     ///< on a GPU, makes the int32 at a at least b, atomically; no other access may race with it
  prefetch,  ///< a hint that the line at a will soon be read; a may be any address
  barrier,   ///< waits for all the threads of the group, and orders their use of its scratch

  // Variables, and structured control flow. A result may be used only inside the region that made it.
  variable,  ///< declares one of the instruction's type, with the initial value a
  read,      ///< of the variable a
  write,     ///< of b to the variable a
  begin_if,  ///< on the bool a, one lane; `immediate` is its Likelihood
  begin_else,
  end_if,
  begin_loop,
  break_unless,  ///< leaves the loop unless the bool a is set. Only directly inside a loop
  end_loop,
};

/// Whether the result depends on the operands alone, and making it does nothing else.
constexpr bool is_pure(Opcode opcode) { return opcode < Opcode::exchange; }

enum class Space : std::uint8_t {
  global,
  /// Global memory that is not touched again soon, so need not stay in the cache. A hint; the kernel's stores
  /// are still visible to all once its group has ended.
  streaming,
  /// Scratch, addressed from 0 and with no initial value: one for the group, and one for each thread.
  group,
  local,
};

enum class Likelihood : std::uint8_t { unknown, likely, rare };

struct Instruction {
  Opcode opcode = Opcode::constant;
  Space space = Space::global;
  Type type{};
  std::array<Id, 3> operands{none, none, none};
  std::uint64_t immediate = 0;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

struct Table {
  DType dtype;
  std::vector<std::uint64_t> bits;

  friend bool operator==(const Table&, const Table&) = default;
};

/// Both scratch spaces start at a multiple of this.
inline constexpr int scratch_alignment = 64;

struct Program {
  std::vector<Instruction> instructions;
  std::vector<std::vector<int>> patterns;
  std::vector<Table> tables;
  /// Arguments are 8-byte words, at most `max_parameters` of them.
  int parameters = 0;
  int group_size = 1;
  /// How many groups a GPU's multiprocessor should be able to hold at once; it caps their registers.
  int resident_groups = 1;
  std::int64_t group_scratch_bytes = 0;
  std::int64_t local_scratch_bytes = 0;
};

/// CUDA allows 4 KiB of arguments.
inline constexpr int max_parameters = 512;

/// One line for each instruction, with everything that decides the program's code.
std::string to_string(const Program& program);

}  // namespace twinfold::ir
