// Taking the fields of an element together, such as the 3 of an N x 3 array, so that they move in whole
// vectors.
#pragma once

#include "plan/sweep.hpp"

namespace twinfold::plan {

/// Where references lie side by side, and fill each step along the last axis between them, they become the
/// components of one. They may come of unrolling, or of a write to each column.
void pack_components(Sweep& sweep);

}  // namespace twinfold::plan
