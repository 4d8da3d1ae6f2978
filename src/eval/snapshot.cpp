#include "eval/snapshot.hpp"

#include <algorithm>
#include <ranges>

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "eval/mirrors.hpp"
#include "eval/placement.hpp"
#include "graph/readers.hpp"
#include "graph/storage.hpp"
#include "plan/launch.hpp"

namespace twinfold::engine {
namespace {

using graph::Form;
using graph::Node;

/// Whether making its elements again costs no more than reading them.
bool is_free(const Node& node) {
  return node.form == Form::positions || (node.form == Form::cast && !node.inputs[0].node);
}

}  // namespace

void Snapshot::take(std::vector<Node*>& roots, Device device) {
  device_ = device;
  has_gpu_arrays_ = false;
  for (std::size_t known = 0; known < roots.size();) {
    known = roots.size();
    collect(roots);
    readers_.clear();
    if (has_updates()) graph::find_readers(overwritten_, readers_);
    std::ranges::copy_if(readers_, std::back_inserter(roots), [&](const Node* reader) {
      return reader->notes.walk != walk_ || !reader->notes.is_wanted;
    });
  }
  problem_.steps.clear();
  problem_.edges.clear();
  problem_.spare_bytes = 0;
  nodes_.clear();
  addresses_.clear();
  numbers_.clear();
  for (Node* node : pending_ | std::views::reverse) add_pending(*node);
}

bool Snapshot::economise() {
  constexpr std::int64_t least_bytes = 1 << 20;
  if (problem_.spare_bytes <= least_bytes) return false;
  problem_.spare_bytes = std::max(problem_.spare_bytes / 8, least_bytes);
  return true;
}

void Snapshot::find_small_readers(std::vector<Node*>& found) const {
  constexpr std::int64_t least_bytes = 1 << 19, least_count = 3;
  std::vector<Node*> orphans;
  std::int64_t largest = 0;
  for (Node* node : pending_) {
    if (node->storage != nullptr || node->references <= node->notes.uses || node->is_overwritten ||
        node->layout->extent.bytes() < least_bytes)
      continue;
    orphans.push_back(node);
    largest = std::max(largest, node->layout->extent.bytes());
  }
  if (std::ssize(orphans) < least_count) return;
  graph::find_readers(orphans, found);
  std::erase_if(found, [&](const Node* reader) {
    const bool is_small = reader->form == Form::update || 4 * reader->layout->extent.bytes() <= largest;
    return !is_small || reader->notes.walk == walk_;
  });
}

void Snapshot::note_device(const Node& node) {
  if (node.device.is_cpu()) return;
  if (has_gpu_arrays_ && node.device != device_)
    fail<ValueError>("eval: one value needs arrays on both {} and {}; move them with to_device", device_,
                     node.device);
  device_ = node.device;
  has_gpu_arrays_ = true;
}

plan::Home Snapshot::home_on_host(const Node& node) {
  if (problem_.spare_bytes == 0) {
    drop_unused_mirrors();
    // Rounded, since it is part of the plan's key.
    const auto spare = static_cast<std::int64_t>(runtime::spare_bytes(device_));
    problem_.spare_bytes = floor_pow2(spare) | (spare & floor_pow2(spare) / 2);
  }
  if (find_mirror(node, device_) != nullptr) return plan::Home::mirrored;
  const bool can_change = node.storage != nullptr && node.storage->is_volatile();
  return route().keeps_mirrors && route().may_use(device_) && !can_change ? plan::Home::host_with_room
                                                                          : plan::Home::host;
}

void Snapshot::collect(std::span<Node* const> roots) {
  static std::uint64_t walks = 0;
  walk_ = ++walks;
  pending_.clear();
  overwritten_.clear();
  int unvisited = 0;
  const auto reach = [&](Node& node) -> Node::Notes& {
    if (node.notes.walk != walk_) {
      node.notes = {.walk = walk_, .step = plan::none};
      unvisited += node.is_pending() ? 1 : 0;
      note_device(node);
    }
    return node.notes;
  };
  Node* node = roots[0];
  for (Node* root : roots) {
    reach(*root).is_wanted = true;
    if (root->sequence > node->sequence) node = root;
  }
  // Inputs are recorded before their readers, so going back through the list needs no stack.
  for (; unvisited > 0; node = node->earlier) {
    if (node->notes.walk != walk_) continue;
    --unvisited;
    pending_.push_back(node);
    if (node->form == Form::update) overwritten_.push_back(node->inputs[0].node.get());
    for (const graph::Input& input : node->used_inputs()) {
      if (!input.node) continue;
      if (input.node->form == Form::failed) std::rethrow_exception(input.node->error);
      Node::Notes& notes = reach(*input.node);
      ++notes.uses;
      notes.feeds_new_work |= !node->was_computed;
    }
  }
}

void Snapshot::add_pending(Node& node) {
  const auto first_edge = static_cast<std::int32_t>(problem_.edges.size());
  Node::Notes& notes = node.notes;
  notes.repeats_work = node.was_computed && !is_free(node);
  for (const graph::Input& input : node.used_inputs()) {
    add_edge(input);
    notes.repeats_work |= input.node && input.node->notes.repeats_work;
  }
  // A value that is being computed for a second time, and may be asked for a third, is stored.
  const bool is_held = node.references > notes.uses && !node.is_overwritten && node.form != Form::update;
  notes.is_wanted |= is_held && notes.repeats_work && notes.feeds_new_work;
  notes.repeats_work &= !notes.is_wanted;
  notes.step = problem_.size();
  plan::Step& step = add_step(node, nullptr);
  step.first_edge = first_edge;
  step.edge_count = node.input_count;
  step.operation = node.operation;
  step.axis = node.axis;
  step.is_wanted = notes.is_wanted;
  step.is_held = is_held && node.device == device_;
}

// Edges and steps are filled in where they lie. Copying one whole, just after its fields were written,
// stalls.
void Snapshot::add_edge(const graph::Input& input) {
  plan::Edge& edge = problem_.edges.emplace_back();
  edge.layout = input.layout.get();
  if (!input.node) {
    edge.number = static_cast<std::int32_t>(numbers_.size());
    numbers_.push_back(static_cast<std::uint64_t>(input.offset));
    return;
  }
  Node& node = *input.node;
  edge.offset = input.offset;
  edge.source = node.notes.step;
  if (node.is_pending()) return;

  // Where no write can make it matter, an offset joins the address, so that every slice shares one plan.
  const std::int64_t shift = node.is_overwritten || node.device != device_ ? 0 : input.offset;
  std::byte* address = node.buffer.data + shift;
  Node::Notes& notes = node.notes;
  if (notes.step != plan::none && notes.offset != shift) {
    notes.step = plan::none;
    for (int step = 0; step < problem_.size(); ++step)
      if (addresses_[step] == address && nodes_[step] == &node) notes.step = step;
  }
  if (notes.step == plan::none) {
    const std::uintptr_t bits = node.device.is_cpu() ? 0 : reinterpret_cast<std::uintptr_t>(address);
    notes.step = problem_.size();
    plan::Step& step = add_step(node, address);
    step.alignment = static_cast<std::uint8_t>(1 << std::countr_zero(bits | plan::full_alignment));
    step.was_hurried = node.was_hurried;
  }
  notes.offset = shift;
  edge.offset -= shift;
  edge.source = notes.step;
}

plan::Step& Snapshot::add_step(Node& node, std::byte* address) {
  plan::Step& step = problem_.steps.emplace_back();
  step.layout = node.layout.get();
  step.form = node.form;
  step.home = node.device == device_ ? plan::Home::device : home_on_host(node);
  nodes_.push_back(&node);
  addresses_.push_back(address);
  return step;
}

}  // namespace twinfold::engine
