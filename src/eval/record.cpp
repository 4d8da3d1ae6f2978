#include "eval/record.hpp"

#include <algorithm>

#include "eval/placement.hpp"
#include "eval/settle.hpp"
#include "eval/sharing.hpp"

namespace twinfold::engine {
namespace {

using graph::Form;
using graph::Input;
using graph::Node;
using graph::Ref;
using graph::Storage;

// The bounds on recording.
constexpr int max_depth = 160;
constexpr int max_pending = 4096;
/// Both must be passed, so that a few large temporaries can still fuse.
constexpr int max_retained_buffers = 4;
constexpr std::int64_t max_retained_bytes = std::int64_t{64} << 20;

/// Stores every pending value.
void settle_backlog() {
  std::vector<Node*> values;
  for (Node* node = graph::backlog().latest; node != nullptr; node = node->earlier)
    if (node->storage != nullptr) values.push_back(node);
  settle(values, {});
}

void release_retained_buffers() {
  std::vector<Node*> retained;
  for (Node* node = graph::backlog().latest; node != nullptr; node = node->earlier)
    for (const Input& input : node->used_inputs())
      if (input.node && input.node->is_retained()) retained.push_back(input.node.get());
  settle({}, retained);
}

void keep_within_bounds(const Recipe& recipe) {
  // A reduction's input may be a product too large to store, and the reduction ends its chain anyway.
  if (recipe.form == Form::reduce) return;
  const graph::Backlog& backlog = graph::backlog();
  if (backlog.count >= max_pending) settle_backlog();
  if (backlog.retained_buffers > max_retained_buffers && backlog.retained_bytes > max_retained_bytes)
    release_retained_buffers();
  for (const Input& input : recipe.inputs)
    if (input.node && input.node->depth >= max_depth) evaluate(*input.node);
}

bool is_volatile(const Input& input) {
  return input.node && input.node->storage != nullptr && input.node->storage->is_volatile();
}

/// Evaluates a node that reads or writes memory which others may touch as soon as this returns.
void hurry(Node& node) {
  evaluate(node);
  hand_over(node.device);
}

/// A small operand in outside memory is copied, which lets the larger work around it wait and fuse.
void copy_small_volatile_inputs(const Recipe& recipe) {
  const auto is_small = [&](const Input& input) {
    const bool is_fetched = recipe.form == Form::fetch && &input == recipe.inputs.data();
    return !is_fetched && input.layout->size * 2 <= recipe.layout->size;
  };
  if (std::ranges::any_of(recipe.inputs,
                          [&](const Input& input) { return is_volatile(input) && !is_small(input); }))
    return;
  for (Input& input : recipe.inputs) {
    if (!is_volatile(input)) continue;
    const graph::LayoutRef layout = graph::share(dense_layout(input.layout->dtype, input.layout->shape));
    const Storage copy(graph::make_pending(Form::cast, input.node->device, layout, {&input, 1}));
    hurry(*copy.current);
    input = {copy.current, layout};
  }
}

/// Also says whether the node must be evaluated at once.
std::pair<Ref<Node>, bool> make_node(Recipe& recipe) {
  keep_within_bounds(recipe);
  bool is_urgent = false;
  for (const Input& input : recipe.inputs) {
    if (!input.node || input.node->storage == nullptr || !input.node->storage->is_exposed()) continue;
    before_reading(*input.node->storage);
    is_urgent = is_urgent || is_volatile(input);
  }
  if (is_urgent) {
    copy_small_volatile_inputs(recipe);
    is_urgent = std::ranges::any_of(recipe.inputs, is_volatile);
  }
  // A copy between devices: its source is computed where it lives, and it then goes at once.
  if (const Input* source = recipe.form == Form::cast ? recipe.inputs.data() : nullptr;
      source != nullptr && source->node && source->node->device != recipe.device &&
      !can_mix(source->node->device, recipe.device)) {
    evaluate(*source->node);
    is_urgent = true;
  }
  return {graph::make_pending(recipe.form, recipe.device, std::move(recipe.layout), recipe.inputs,
                              recipe.operation, recipe.axis),
          is_urgent};
}

}  // namespace

Ref<Storage> record(Recipe&& recipe) {
  auto [node, is_urgent] = make_node(recipe);
  Ref<Storage> storage(new Storage(std::move(node)));
  if (is_urgent) {
    hurry(*storage->current);
    storage->current->was_hurried = recipe.form != Form::cast;
  }
  return storage;
}

void record_write(const graph::View& target, Recipe&& recipe) {
  Storage& storage = *target.storage;
  if (storage.current->depth >= max_depth) evaluate(*storage.current);
  auto [value, is_urgent] = make_node(recipe);
  if (storage.is_exposed()) {
    const Storage holder(value);
    before_writing(storage, *value);
  }
  std::array inputs{target.input(), Input{{}, value->layout}};
  inputs[1].node = std::move(value);
  storage.set_current(graph::make_pending(Form::update, target.device, storage.current->layout, inputs));
  if (!is_urgent && !storage.is_volatile()) return;
  try {
    hurry(*storage.current);
  } catch (...) {
    if (storage.current->is_pending()) storage.set_current(storage.current->inputs[0].node);
    throw;
  }
}

}  // namespace twinfold::engine
