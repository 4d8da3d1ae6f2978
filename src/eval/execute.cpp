#include "eval/execute.hpp"

#include "core/at_exit.hpp"

#include "eval/jobs.hpp"
#include "eval/mirrors.hpp"

#include "eval/plan_cache.hpp"
#include "eval/stages.hpp"
#include "graph/storage.hpp"
#include "twinfold/error.hpp"

namespace twinfold::engine {
namespace {

using graph::Form;
using graph::Node;
using graph::Ref;

/// Kept between evaluations for their capacity.
struct Workspace {
  std::vector<std::byte*> addresses;
  std::vector<runtime::Memory> blocks;
};
auto& workspace = *new Workspace;

/// Allocates the plan's blocks, and finds the address of every buffer.
void bind(const Snapshot& snapshot, const plan::Plan& plan) {
  workspace.blocks.clear();
  workspace.addresses.assign_range(snapshot.addresses());
  workspace.addresses.resize(plan.block_of.size());
  for (const plan::Plan::Block& block : plan.blocks) {
    workspace.blocks.push_back(
        runtime::allocate(block.is_on_host ? cpu : snapshot.device(), static_cast<std::size_t>(block.bytes)));
    for (const int buffer : block.buffers) workspace.addresses[buffer] = workspace.blocks.back().data();
  }
  for (const plan::Mirror& mirror : plan.mirrors)
    if (mirror.given != plan::none)
      workspace.addresses[mirror.buffer] = find_mirror(snapshot.node(mirror.given), snapshot.device());
  // A submission must not wait for the channels that earlier ones are using.
  if (Submission::current() == nullptr) prepare_stages(plan, snapshot.device());
}

/// Others may have taken the GPU's memory, so a plan that counted on too much gives way to a thriftier one.
const std::shared_ptr<const plan::Plan>& find_plan_that_fits(Snapshot& snapshot) {
  while (true) {
    const auto& plan = find_plan(snapshot.problem(), snapshot.device());
    try {
      bind(snapshot, *plan);
      return plan;
    } catch (const MemoryError&) {
      if (!snapshot.economise()) throw;
    }
  }
}

void keep_mirrors(const Snapshot& snapshot, const plan::Plan& plan) {
  for (const auto [given, kept, buffer] : plan.mirrors) {
    runtime::Memory memory = given != plan::none ? take_mirror(snapshot.node(given)) : runtime::Memory();
    if (kept == plan::none) continue;
    if (given == plan::none) memory = std::move(workspace.blocks[plan.block_of[buffer]]);
    keep_mirror(snapshot.node(kept), snapshot.device(), std::move(memory));
  }
}

/// Takes the results' blocks out of the workspace.
void commit(const Snapshot& snapshot, const plan::Plan& plan) {
  for (Node* node : snapshot.pending()) node->was_computed = true;
  for (const auto [step, buffer] : plan.results) {
    if (const int block = plan.block_of[buffer]; block == plan::none) {
      snapshot.node(step).become_stored(snapshot.node(buffer).give_up_buffer());
    } else {
      snapshot.node(step).become_stored(
          {workspace.addresses[buffer], std::move(workspace.blocks[block]), {}});
    }
  }
}

void submit(const Snapshot& snapshot, const std::shared_ptr<const plan::Plan>& plan, std::vector<Use> uses,
            Submission& submission) {
  Work work;
  work.run = [plan, device = snapshot.device(), addresses = workspace.addresses,
              numbers = std::vector(std::from_range, snapshot.numbers())] {
    run_stages(*plan, device, {addresses, numbers});
  };
  for (int step = 0; step < snapshot.problem().size(); ++step)
    if (!snapshot.node(step).is_pending()) work.sources.emplace_back(&snapshot.node(step));
  std::vector<Use> stores;
  for (const auto [step, buffer] : plan->results) {
    const Extent extent = work.results.emplace_back(&snapshot.node(step))->layout->extent;
    const std::byte* data = workspace.addresses[buffer];
    stores.push_back({data + extent.begin, data + extent.end, true});
  }
  for (const plan::Mirror& mirror : plan->mirrors)
    if (mirror.given != plan::none) workspace.blocks.push_back(take_mirror(snapshot.node(mirror.given)));
  // Whatever can fail comes first, so that no result counts as stored without a job to compute it.
  Work& accepted = submission.add(std::move(work), std::move(uses), stores);
  commit(snapshot, *plan);
  accepted.temporaries = std::move(workspace.blocks);
}

}  // namespace

void execute(Snapshot& snapshot, Timing* timing) {
  const AtExit free_temporaries([] { workspace.blocks.clear(); });
  const auto& shared_plan = find_plan_that_fits(snapshot);
  const plan::Plan& plan = *shared_plan;
  if (Submission* submission = Submission::current()) {
    std::vector<Use> uses = uses_of(snapshot);
    submission->wait_for(snapshot.device());
    if (Submission::wants(plan, uses)) return submit(snapshot, shared_plan, std::move(uses), *submission);
  } else {
    await_jobs(snapshot);
  }
  try {
    const auto start = timing != nullptr ? Timing::Clock::now() : Timing::Clock::time_point();
    run_stages(plan, snapshot.device(), {workspace.addresses, snapshot.numbers()});
    if (timing != nullptr) timing->add(Timing::Clock::now() - start);
  } catch (...) {
    for (const plan::Mirror& mirror : plan.mirrors)
      if (mirror.given != plan::none) drop_mirror(snapshot.node(mirror.given));
    for (const plan::Plan::Result& result : plan.results)
      spoil(snapshot.node(result.step), std::current_exception());
    throw;
  }
  keep_mirrors(snapshot, plan);
  commit(snapshot, plan);
}

void spoil(Node& node, const std::exception_ptr& cause) {
  const Ref<Node> held(&node);
  if (node.is_optional && node.storage != nullptr) node.storage->set_current(node.inputs[0].node);
  if (node.form != Form::update || node.storage == nullptr || !node.storage->is_exposed()) {
    node.become_failed(cause);
    return;
  }
  graph::Storage& storage = *node.storage;
  while (storage.current->form == Form::update) {
    const Ref<Node> update = storage.current;
    storage.set_current(update->inputs[0].node);
    update->become_failed(cause);
  }
}

}  // namespace twinfold::engine
