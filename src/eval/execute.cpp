#include "eval/execute.hpp"

#include "eval/plan_cache.hpp"
#include "graph/storage.hpp"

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

void run_launches(const ReadyPlan& ready, std::span<std::byte* const> addresses,
                  std::span<const std::uint64_t> numbers) {
  std::array<std::uint64_t, ir::max_parameters> words;  // NOLINT(*-member-init): each launch fills its own
  for (std::size_t i = 0; i < ready.kernels.size(); ++i) {
    const plan::Launch& launch = ready.plan.launches[i];
    std::ranges::copy(launch.arguments, words.begin());
    for (const auto [word, buffer] : launch.buffers)
      words[word] += reinterpret_cast<std::uintptr_t>(addresses[buffer]);
    for (const auto [word, number] : launch.numbers) words[word] = numbers[number];
    ready.backend->launch(*ready.kernels[i], launch.grid, std::span(words).first(launch.arguments.size()));
  }
}

void commit(const Snapshot& snapshot, const plan::Plan& plan) {
  for (Node* node : snapshot.pending()) node->was_computed = true;
  for (const auto [step, buffer, block] : plan.results) {
    if (block == plan::none) {
      snapshot.node(step).become_stored(snapshot.node(buffer).give_up_buffer());
    } else {
      snapshot.node(step).become_stored(
          {workspace.addresses[buffer], std::move(workspace.blocks[block]), {}});
    }
  }
}

}  // namespace

void execute(const Snapshot& snapshot, Device device) {
  const ReadyPlan& ready = find_plan(snapshot.problem(), device);
  const std::unique_ptr<Workspace, void (*)(Workspace*)> frees_temporaries(
      &workspace, [](Workspace* used) { used->blocks.clear(); });
  workspace.addresses.assign(snapshot.addresses().begin(), snapshot.addresses().end());
  workspace.addresses.resize(ready.plan.buffer_count);
  for (const plan::Plan::Block& block : ready.plan.blocks) {
    workspace.blocks.push_back(runtime::allocate(device, static_cast<std::size_t>(block.bytes)));
    for (const int buffer : block.buffers) workspace.addresses[buffer] = workspace.blocks.back().data();
  }
  try {
    run_launches(ready, workspace.addresses, snapshot.numbers());
  } catch (...) {
    for (const plan::Plan::Result& result : ready.plan.results)
      spoil(snapshot.node(result.step), std::current_exception());
    throw;
  }
  commit(snapshot, ready.plan);
}

void spoil(Node& node, const std::exception_ptr& cause) {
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
