// The passes that `Builder::finish` runs, in this order.
#pragma once

#include "ir/program.hpp"

namespace twinfold::ir {

/// Schedules and formulas build values that a particular kernel turns out not to need.
void remove_dead_code(Program& program);

/// Processors disagree on the NaN that arithmetic yields, and on what a sign operation does to one. Where
/// such a result's bits can be seen (by a store or a bitcast, perhaps through moves, sign operations and
/// variables), this replaces an arithmetic NaN with the canonical one and does the sign operation, both on
/// integers. Afterwards a target may give any NaN from any float instruction that is not a move. Scratch
/// holds partial results, so a float's way through it counts as arithmetic.
void pin_nan_bits(Program& program);

}  // namespace twinfold::ir
