// Unrolling a short axis, such as the 3 of an N x 3 array, so that the lanes can run along a long one.
#pragma once

#include "plan/sweep.hpp"

namespace twinfold::plan {

/// For the inner axis, or else the last.
bool repays_unrolling(const Sweep& sweep, int axis, const Machine& machine);

/// The same work without `axis`: each term is written out for each position along it, and a reduction along
/// it becomes its tree. Where the positions are adjacent in memory they become the components of one
/// reference.
Sweep unroll(const Sweep& sweep, int axis);

}  // namespace twinfold::plan
