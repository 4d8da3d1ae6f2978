#include "plan/plan.hpp"

#include <algorithm>
#include <limits>

#include "plan/expand.hpp"

namespace twinfold::plan {
namespace {

bool involves_host(const Problem& problem) {
  return std::ranges::any_of(problem.steps, [](const Step& step) { return step.home != Home::device; });
}

void add_stages(Sweep sweep, const Link& link, std::vector<BufferInfo>& buffers,
                std::vector<Plan::Stage>& stages) {
  bool touches_host = false;
  sweep.for_each_reference([&](const Reference& reference) {
    touches_host = touches_host || (reference.buffer != none && buffers[reference.buffer].is_on_host);
  });
  if (!touches_host) {
    std::ranges::move(launches_of(std::move(sweep), link.gpu, buffers), std::back_inserter(stages));
    return;
  }
  std::vector<Sweep> finishes;
  stages.emplace_back(stream_of(std::move(sweep), link, buffers, finishes));
  for (Sweep& finish : finishes) add_stages(std::move(finish), link, buffers, stages);
}

std::vector<int> buffers_used_by(const Plan::Stage& stage) {
  std::vector<int> used;
  if (const auto* launch = std::get_if<Launch>(&stage)) {
    for (const Launch::Binding& binding : launch->buffers) used.push_back(binding.source);
    return used;
  }
  const auto& stream = std::get<Stream>(stage);
  for (const Stream::Window& window : stream.windows)
    if (window.buffer != none) used.push_back(window.buffer);
  used.push_back(stream.slot_buffer);
  return used;
}

/// A result keeps its block, so it must fill more of it than a temporary.
bool suits(const Plan::Block& block, const BufferInfo& wanted, bool is_result) {
  const std::int64_t most = wanted.bytes + wanted.bytes / (is_result ? 16 : 1);
  return block.is_on_host == wanted.is_on_host && block.bytes <= most && 2 * block.bytes >= wanted.bytes;
}

/// Gives each new buffer a block, reusing that of a temporary of about its size whose last stage has passed.
void assign_blocks(const Problem& problem, std::span<const BufferInfo> buffers, Plan& plan) {
  const auto end = static_cast<int>(plan.stages.size());
  std::vector<int> last_use(buffers.size(), none);
  std::vector<bool> exists(buffers.size());
  for (int step = 0; step < problem.size(); ++step)
    exists[step] = problem.steps[step].form == graph::Form::stored;
  for (int i = 0; i < end; ++i)
    for (const int buffer : buffers_used_by(plan.stages[i])) last_use[buffer] = i;
  for (const Plan::Result& result : plan.results) last_use[result.buffer] = end;
  for (const Mirror& mirror : plan.mirrors) {
    exists[mirror.buffer] = mirror.given != none;
    if (mirror.kept != none) last_use[mirror.buffer] = end;
  }

  plan.block_of.assign(buffers.size(), none);
  for (int i = 0; i < end; ++i) {
    for (const int buffer : buffers_used_by(plan.stages[i])) {
      if (exists[buffer] || plan.block_of[buffer] != none) continue;
      const BufferInfo& wanted = buffers[buffer];
      const auto spare = std::ranges::find_if(plan.blocks, [&](const Plan::Block& block) {
        return last_use[block.buffers.back()] < i && suits(block, wanted, last_use[buffer] == end);
      });
      plan.block_of[buffer] = static_cast<int>(spare - plan.blocks.begin());
      if (spare == plan.blocks.end()) plan.blocks.push_back({wanted.bytes, wanted.is_on_host, {}});
      Plan::Block& block = plan.blocks[plan.block_of[buffer]];
      block.bytes = std::max(block.bytes, wanted.bytes);
      block.buffers.push_back(buffer);
    }
  }
}

}  // namespace

std::vector<BufferInfo> describe_buffers(const Problem& problem) {
  std::vector<BufferInfo> buffers;
  for (const Step& step : problem.steps)
    buffers.push_back(
        {step.layout->extent.bytes(), step.form == graph::Form::stored ? step.alignment : full_alignment});
  return buffers;
}

Machine machine_for_sweeps(const Problem& problem, Machine machine) {
  // A chunk holds few rows, however many there are in all, so long rows must be split.
  if (involves_host(problem)) machine.processors = std::numeric_limits<int>::max();
  return machine;
}

Plan make_plan(const Problem& problem, const Machine& machine, const Machine& host) {
  Sweeps sweeps = arrange_sweeps(problem, machine_for_sweeps(problem, machine));
  std::vector<BufferInfo> buffers = describe_buffers(problem);
  const Link link{machine, host, problem.spare_bytes / 2};
  Plan plan;
  if (involves_host(problem)) plan.mirrors = choose_residence(problem, link, sweeps, buffers);
  for (Sweep& sweep : sweeps.in_order) add_stages(std::move(sweep), link, buffers, plan.stages);
  const std::vector<int> buffer_of = buffers_of(problem);
  std::ranges::sort(sweeps.results);
  for (const int step : sweeps.results) plan.results.push_back({step, buffer_of[step]});
  assign_blocks(problem, buffers, plan);
  return plan;
}

}  // namespace twinfold::plan
