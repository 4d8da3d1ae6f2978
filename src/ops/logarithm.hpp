// The step of the logarithm that `pow` needs.
#pragma once

#include "ops/pair.hpp"

namespace twinfold::ops {

/// log(x) for a finite, positive x, with enough extra bits to be multiplied up to the limit of `exp`.
Pair precise_log(Value x);

}  // namespace twinfold::ops
