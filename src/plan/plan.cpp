#include "plan/plan.hpp"

#include <algorithm>

#include "plan/expand.hpp"

namespace twinfold::plan {
namespace {

/// Gives each new buffer a block, reusing that of a temporary of the same size whose last launch has passed.
void assign_blocks(const Problem& problem, std::span<const BufferInfo> buffers, Plan& plan) {
  const int end = static_cast<int>(plan.launches.size());
  std::vector<int> last_use(buffers.size(), none);
  for (int i = 0; i < end; ++i)
    for (const Launch::Binding& binding : plan.launches[i].buffers) last_use[binding.source] = i;
  for (const Plan::Result& result : plan.results) last_use[result.buffer] = end;

  std::vector<bool> has_memory(buffers.size());
  for (int step = 0; step < problem.size(); ++step)
    has_memory[step] = problem.steps[step].form == graph::Form::stored;
  for (int i = 0; i < end; ++i) {
    for (const Launch::Binding& binding : plan.launches[i].buffers) {
      const int buffer = binding.source;
      if (has_memory[buffer]) continue;
      has_memory[buffer] = true;
      const auto spare = std::ranges::find_if(plan.blocks, [&](const Plan::Block& block) {
        return block.bytes == buffers[buffer].bytes && last_use[block.buffers.back()] < i;
      });
      if (spare == plan.blocks.end()) {
        plan.blocks.push_back({buffers[buffer].bytes, {buffer}});
      } else {
        spare->buffers.push_back(buffer);
      }
    }
  }
  for (Plan::Result& result : plan.results)
    for (int block = 0; block < std::ssize(plan.blocks); ++block)
      if (plan.blocks[block].buffers.back() == result.buffer) result.block = block;
}

}  // namespace

std::vector<BufferInfo> describe_buffers(const Problem& problem) {
  std::vector<BufferInfo> buffers;
  for (const Step& step : problem.steps)
    buffers.push_back(
        {step.layout->extent.bytes(), step.form == graph::Form::stored ? step.alignment : full_alignment});
  return buffers;
}

Plan make_plan(const Problem& problem, const Machine& machine) {
  Sweeps sweeps = arrange_sweeps(problem, machine);
  std::vector<BufferInfo> buffers = describe_buffers(problem);
  Plan plan;
  for (Sweep& sweep : sweeps.in_order)
    std::ranges::move(launches_of(std::move(sweep), machine, buffers), std::back_inserter(plan.launches));
  const std::vector<int> buffer_of = buffers_of(problem);
  std::ranges::sort(sweeps.results);
  for (const int step : sweeps.results) plan.results.push_back({step, buffer_of[step]});
  plan.buffer_count = static_cast<int>(buffers.size());
  assign_blocks(problem, buffers, plan);
  return plan;
}

}  // namespace twinfold::plan
