// Planning: a pure function from a part of the graph to the launches that compute it.
#pragma once

#include "plan/launch.hpp"
#include "plan/sweeps.hpp"

namespace twinfold::plan {

struct Plan {
  /// A step that ends up stored, and the buffer that it takes.
  struct Result {
    int step;
    int buffer;
    /// `none` if it is written in place.
    int block = none;
  };
  /// Memory to allocate before anything runs. Temporaries that are not live together share a block.
  struct Block {
    std::int64_t bytes;
    std::vector<int> buffers;
  };

  /// Buffers are numbered as in `Reference`. Those of stored steps exist already.
  int buffer_count = 0;
  std::vector<Block> blocks;
  std::vector<Launch> launches;
  std::vector<Result> results;
};

Plan make_plan(const Problem& problem, const Machine& machine);

/// An entry for each step.
std::vector<BufferInfo> describe_buffers(const Problem& problem);

}  // namespace twinfold::plan
