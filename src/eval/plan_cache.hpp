// Plans with their kernels loaded, found by the structure of the graph.
#pragma once

#include "plan/plan.hpp"

namespace twinfold::engine {

/// Plans and compiles on a miss. The cache is bounded, and the reference is valid until the next call.
const std::shared_ptr<const plan::Plan>& find_plan(const plan::Problem& problem, Device device);

std::uint64_t hash_of(const plan::Problem& problem);

}  // namespace twinfold::engine
