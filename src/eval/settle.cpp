#include "eval/settle.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "eval/choice.hpp"
#include "eval/execute.hpp"
#include "eval/placement.hpp"
#include "graph/readers.hpp"
#include "plan/explain.hpp"
#include "runtime/backend.hpp"

namespace twinfold::engine {
namespace {

using graph::Node;
using graph::Ref;

struct Workspace {
  Snapshot snapshot;
  /// To evaluate, on any device; and of those, the ones on the device in hand.
  std::vector<Node*> queue, roots;
  /// Why the device in hand was chosen, if that was left to Twinfold.
  std::optional<Choice> choice;
};
auto& workspace = *new Workspace;

/// Calls `visit` with a snapshot for each device that has pending nodes in the queue.
template <class Visit>
void for_each_device(const Visit& visit, bool is_rehearsal = false) {
  auto& [snapshot, queue, roots, choice] = workspace;
  const auto device_for = [host_work = route().placement.device.value_or(cpu)](const Node* node) {
    return node->device.is_cpu() ? host_work : node->device;
  };
  while (true) {
    std::erase_if(queue, [](const Node* node) { return !node->is_pending(); });
    if (queue.empty()) return;
    const Device device = device_for(queue[0]);
    const auto is_there = [&](const Node* node) { return device_for(node) == device; };
    roots.clear();
    std::ranges::copy_if(queue, std::back_inserter(roots), is_there);
    std::erase_if(queue, is_there);
    snapshot.take(roots, device);
    choice.reset();
    if (route().placement.is_automatic && snapshot.device().is_cpu()) {
      choice = choose_device(snapshot, is_rehearsal);
      if (!choice->device.is_cpu()) snapshot.take(roots, choice->device);
    }

    visit(snapshot);
  }
}

void run(Snapshot& snapshot) { execute(snapshot, workspace.choice ? workspace.choice->timing : nullptr); }

/// Brings along what would keep the intermediates, such as a sum of each step of a loop, unless that fails.
void run_with_small_readers(Snapshot& snapshot) {
  std::vector<Node*> more;
  snapshot.find_small_readers(more);
  if (more.empty()) return run(snapshot);
  const Device device = snapshot.device();
  try {
    more.append_range(workspace.roots);
    snapshot.take(more, device);
    run(snapshot);
  } catch (const std::exception&) {
    if (!std::ranges::all_of(workspace.roots, &Node::is_pending)) throw;
    snapshot.take(workspace.roots, device);
    run(snapshot);
  }
}

void attempt(std::span<Node* const> values) {
  workspace.queue.assign_range(values);
  for_each_device(run_with_small_readers);
}

/// After an attempt has failed, all that it was to store.
std::vector<Ref<Node>> unfinished() {
  std::vector<Ref<Node>> nodes;
  for (const auto* list : {&workspace.roots, &workspace.queue})
    for (Node* node : *list) nodes.emplace_back(node);
  std::ranges::sort(nodes, {}, &Node::sequence);
  return nodes;
}

/// Tries each node by itself, and spoils it if that fails. Without `may_overwrite`, it passes over those that
/// would bring other readers along, so that one hopeless reader does not spoil the write that it precedes.
void isolate(std::span<const Ref<Node>> nodes, bool may_overwrite) {
  for (const Ref<Node>& node : nodes) {
    try {
      workspace.queue = {node.get()};
      for_each_device([&](Snapshot& snapshot) {
        if (may_overwrite || !snapshot.has_updates()) run(snapshot);
      });
    } catch (const std::exception&) {
      if (node->is_pending()) spoil(*node, std::current_exception());
    }
  }
}

}  // namespace

void evaluate(std::span<Node* const> values) {
  try {
    attempt(values);
  } catch (const std::exception&) {
    std::vector<Ref<Node>> readers = unfinished();
    std::erase_if(readers, [&](const Ref<Node>& node) { return std::ranges::contains(values, node.get()); });
    if (readers.empty()) throw;
    isolate(readers, false);
    attempt(values);
  }
  for (const Node* value : values)
    if (value->form == graph::Form::failed) std::rethrow_exception(value->error);
}

void settle(std::span<Node* const> values, std::span<Node* const> released) {
  workspace.queue.assign_range(values);
  graph::find_readers(released, workspace.queue);
  try {
    for_each_device(run_with_small_readers);
  } catch (const std::exception&) {
    const std::vector<Ref<Node>> nodes = unfinished();
    isolate(nodes, false);
    isolate(nodes, true);
    for (const Ref<Node>& node : nodes)
      if (node->form == graph::Form::failed && node->storage == nullptr) std::rethrow_exception(node->error);
  }
}

std::string explain(std::span<Node* const> values) {
  std::string text;
  workspace.queue.assign_range(values);
  for_each_device(
      [&](const Snapshot& snapshot) {
        const Device device = snapshot.device();
        text += std::format("on {}{}:\n{}", device, workspace.choice ? workspace.choice->reason() : "",
                            plan::explain(snapshot.problem(), runtime::backend(device).machine()));
      },
      /*is_rehearsal=*/true);
  for (const Node* value : values)
    if (text.empty() && value->was_hurried)
      return "nothing to run: it was computed at its own line, since it reads outside memory that is not an "
             "argument of fuse\n";
  return text.empty() ? "nothing to run\n" : text;
}

}  // namespace twinfold::engine
