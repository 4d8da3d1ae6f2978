// Writing out one step's loop, with the inlined steps beneath it.
#pragma once

#include "plan/stores.hpp"
#include "plan/sweep.hpp"

namespace twinfold::plan {

/// For each step, the first version of its buffer.
std::vector<int> buffers_of(const Problem& problem);

/// A sweep with one write. A reduction goes along `outer_axis`.
Sweep expand(const Problem& problem, std::span<const Reason> reasons, std::span<const int> buffers, int root);

}  // namespace twinfold::plan
