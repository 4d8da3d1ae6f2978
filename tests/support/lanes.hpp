// The interpreter's arithmetic. Each lane is a word that holds its bits in the low end, with zeros above.
#pragma once

#include <span>

#include "ir/program.hpp"

namespace twinfold::testing {

using Word = std::uint64_t;

/// Does an instruction from `add` to `number_bits`, whose first operand has the dtype `from`.
void compute(ir::Opcode opcode, DType from, DType to, std::span<Word> result, const Word* a, const Word* b,
             const Word* c);

}  // namespace twinfold::testing
