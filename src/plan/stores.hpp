// The first decision: which steps get a loop of their own, and which are computed inside their readers'
// loops.
#pragma once

#include <string_view>
#include <vector>

#include "plan/problem.hpp"

namespace twinfold::plan {

/// Why a step gets a loop of its own. Such loops may still merge, and then need not all store.
enum class Reason : std::uint8_t {
  inlined,
  wanted,
  reduction,
  shared,
  broadcast,
  reshaped,
  written,
  overlap,
  fetched,
  size,
};

std::string_view explain(Reason reason);

/// Of one element of a pending value, apart from its inputs.
int cost_of(graph::Form form, Operation operation);

/// What a kernel holds.
struct KernelSize {
  std::int64_t cost = 0, terms = 0, operands = 1, numbers = 0;

  /// Whether it is quick to compile, and within CUDA's limit on arguments, in a loop of this rank.
  bool fits(std::int64_t rank) const;
};

/// `overlapping` marks the steps that must be stored before what they read is overwritten.
std::vector<Reason> choose_stores(const Problem& problem, const std::vector<bool>& overlapping);

}  // namespace twinfold::plan
