// A plan in words.
#pragma once

#include <string>

#include "core/machine.hpp"
#include "plan/problem.hpp"

namespace twinfold::plan {

/// Each kernel with its formulas, and why each of its results is written to memory.
std::string explain(const Problem& problem, const Machine& machine);

}  // namespace twinfold::plan
