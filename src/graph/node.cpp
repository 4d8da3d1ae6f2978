#include "graph/node.hpp"

#include "graph/lock.hpp"

namespace twinfold::graph {
namespace {

Backlog state;

/// Adds a node to the count of retained buffers, or with -1 takes it off, if it belongs there.
void count_retained(const Node& node, int sign) {
  if (!node.is_retained()) return;
  state.retained_buffers += sign;
  state.retained_bytes += sign * node.layout->extent.bytes();
}

void unlink(Node& node) {
  (node.later != nullptr ? node.later->earlier : state.latest) = node.earlier;
  if (node.earlier != nullptr) node.earlier->later = node.later;
  --state.count;
}

void resolve(Node& node, Form form) {
  unlink(node);
  node.form = form;
  node.depth = 0;
  for (Input& input : node.used_inputs()) input = {};
  node.input_count = 0;
}

Ref<Node> make(Form form, Device device, LayoutRef layout) {
  Ref<Node> node(new Node);
  node->form = form;
  node->device = device;
  node->sequence = state.next_sequence++;
  node->layout = std::move(layout);
  return node;
}

}  // namespace

const Backlog& backlog() { return state; }

Ref<Node> make_stored(Device device, LayoutRef layout, Buffer buffer) {
  Ref<Node> node = make(Form::stored, device, std::move(layout));
  node->buffer = std::move(buffer);
  count_retained(*node, 1);
  return node;
}

Ref<Node> make_pending(Form form, Device device, LayoutRef layout, std::span<Input> inputs,
                       Operation operation, int axis) {
  Ref<Node> node = make(form, device, std::move(layout));
  node->operation = operation;
  node->axis = static_cast<std::uint8_t>(axis);
  for (Input& input : inputs) {
    if (input.node) node->depth = std::max(node->depth, input.node->depth + 1);
    node->inputs[node->input_count++] = std::move(input);
  }
  node->earlier = std::exchange(state.latest, node.get());
  if (node->earlier != nullptr) node->earlier->later = node.get();
  ++state.count;
  return node;
}

void set_storage(Node& node, Storage* storage, bool is_overwritten) {
  count_retained(node, -1);
  node.storage = storage;
  node.is_overwritten = is_overwritten;
  count_retained(node, 1);
}

void abandon(Node& current) {
  set_storage(current, nullptr);
  if (current.form != Form::update) return;
  Node& first = current.before_updates();
  count_retained(first, -1);
  first.is_abandoned = true;
  count_retained(first, 1);
}

Buffer Node::give_up_buffer() {
  count_retained(*this, -1);
  return std::exchange(buffer, {});
}

void Node::become_stored(Buffer result) {
  buffer = std::move(result);
  count_retained(*this, 1);
  resolve(*this, Form::stored);
}

void Node::become_failed(std::exception_ptr cause) {
  error = std::move(cause);
  resolve(*this, Form::failed);
}

void Node::destroy(Node* node) {
  // A chain may be long, so the dead are queued through `later`, which they no longer need.
  Node* dead = nullptr;
  const auto enqueue = [&](Node* next) {
    if (next->is_pending()) unlink(*next);
    next->later = std::exchange(dead, next);
  };
  enqueue(node);
  while (dead != nullptr) {
    Node* current = std::exchange(dead, dead->later);
    for (Input& input : current->used_inputs())
      if (Node* source = input.node.release(); source != nullptr && --source->references == 0)
        enqueue(source);
    count_retained(*current, -1);
    if (current->buffer.owner) Lock::drop_afterwards(std::move(current->buffer.owner));
    delete current;
  }
}

}  // namespace twinfold::graph
