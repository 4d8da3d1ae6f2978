// Plans with their kernels loaded, found by the structure of the graph.
#pragma once

#include "plan/plan.hpp"

namespace twinfold::engine {

struct ReadyPlan {
  plan::Plan plan;
  runtime::Backend* backend = nullptr;
  /// For each launch.
  std::vector<std::shared_ptr<const runtime::Kernel>> kernels;
};

/// Plans and compiles on a miss. The result is valid until the next call. The cache is bounded.
const ReadyPlan& find_plan(const plan::Problem& problem, Device device);

}  // namespace twinfold::engine
