// Fusing two loops into one.
//
// One rule covers several outputs, sibling reductions, work that follows a reduction, and a second use of the
// same rows: a loop may join a sweep if whatever they share is touched at the same point of the loop by both.
#pragma once

#include "plan/sweep.hpp"

namespace twinfold::plan {

/// Whether two references, each of its own sweep, may share memory.
bool may_overlap(const Sweep& a, const Reference& in_a, const Sweep& b, const Reference& in_b);

/// Makes an expanded step's reduction a term, which later work can use, if the machine does well that way.
void prefer_inner_reduction(Sweep& single, const Machine& machine);

/// `sweep` followed by the expanded step `single`, as one sweep, if that is right and worth it.
std::optional<Sweep> merge(const Sweep& sweep, Sweep single, const Machine& machine);

}  // namespace twinfold::plan
