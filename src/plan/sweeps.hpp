// The second decision: which loops share a sweep, and in what order the sweeps run.
#pragma once

#include "plan/stores.hpp"
#include "plan/sweep.hpp"

namespace twinfold::plan {

struct Sweeps {
  std::vector<Sweep> in_order;
  /// For each step.
  std::vector<Reason> reasons;
  /// The steps that end up stored for good.
  std::vector<int> results;
};

Sweeps arrange_sweeps(const Problem& problem, const Machine& machine);

}  // namespace twinfold::plan
