// Planning: a pure function from a part of the graph to the launches that compute it.
#pragma once

#include <variant>

#include "plan/residence.hpp"

namespace twinfold::plan {

struct Plan {
  /// A step that ends up stored, and the buffer that it takes.
  struct Result {
    int step;
    int buffer;
  };
  /// Memory to allocate before anything runs. Temporaries that are not live together share a block.
  struct Block {
    std::int64_t bytes;
    bool is_on_host;
    std::vector<int> buffers;
  };
  using Stage = std::variant<Launch, Stream>;

  std::vector<Stage> stages;
  std::vector<Block> blocks;
  /// For each buffer, numbered as in `Reference`. It is `none` for those that exist already.
  std::vector<int> block_of;
  std::vector<Result> results;
  std::vector<Mirror> mirrors;
};

/// The kernels run on `machine`. If that is a GPU, `host` packs and unpacks the arrays that are not on it.
Plan make_plan(const Problem& problem, const Machine& machine, const Machine& host);

/// The machine as the sweeps of a problem should see it.
Machine machine_for_sweeps(const Problem& problem, Machine machine);

/// An entry for each step.
std::vector<BufferInfo> describe_buffers(const Problem& problem);

}  // namespace twinfold::plan
