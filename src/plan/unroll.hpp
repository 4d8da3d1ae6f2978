// Unrolling a short axis, such as the 3 of an N x 3 array, so that the lanes can run along a long one.
#pragma once

#include "plan/sweep.hpp"

namespace twinfold::plan {

/// Takes the inner axis, or else the last, and perhaps those before it, where that repays.
void unroll_short_axes(Sweep& sweep, const Machine& machine);

}  // namespace twinfold::plan
