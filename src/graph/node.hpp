// A node is one version of a storage's contents: a buffer, or an operation that will fill one.
// Its value never changes; evaluation only turns the operation into the buffer.
#pragma once

#include <exception>
#include <memory>
#include <span>

#include "graph/shared_layout.hpp"
#include "runtime/memory.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::graph {

struct Node;
struct Storage;

enum class Form : std::uint8_t {
  stored,
  failed,  ///< could not be computed while its inputs lasted
  // The rest are pending. Inputs broadcast.
  positions,  ///< the int64 vector 0, 1, 2, ...
  cast,       ///< also a copy, and a fill
  apply,
  /// Input 0, each element moved by the bytes in an int64 input 1, or zero where a bool input 1 is not set.
  /// Only what is read in the end need lie within its node.
  fetch,
  reduce,  ///< along `axis`, which it keeps with length 1
  scan,    ///< the reduction of each leading run along `axis`
  update,  ///< the previous version, with the elements that input 0 names replaced by input 1
};

/// Elements of a node, or a number.
struct Input {
  /// Null for a number.
  Ref<Node> node;
  LayoutRef layout;
  /// In bytes. For a number, its bits.
  std::int64_t offset = 0;
};

struct Buffer {
  std::byte* data = nullptr;
  runtime::Memory memory;
  /// Keeps wrapped memory alive.
  std::shared_ptr<const void> owner;
};

struct Node : Pooled<Node> {
  int references = 0;
  Form form = Form::stored;
  Operation operation{};
  std::uint8_t axis = 0;
  std::uint8_t input_count = 0;
  /// An update is based on it.
  bool is_overwritten = false;
  /// And the storage that those updates were for is gone.
  bool is_abandoned = false;
  /// An evaluation has computed it without storing it.
  bool was_computed = false;
  /// It was computed at its line, because it reads memory that others can touch.
  bool was_hurried = false;
  /// An update that is left out if its value cannot be had, and spoils nothing.
  bool is_optional = false;
  /// The longest chain of pending nodes that ended here when it was recorded.
  int depth = 0;
  Device device;
  /// Counts all nodes ever made, so that it orders them.
  std::uint64_t sequence = 0;
  /// How the result lies in its buffer. For an update, that of the first version.
  LayoutRef layout;
  std::array<Input, 3> inputs;
  Buffer buffer;
  std::exception_ptr error;
  /// The storage whose current version this is, if any.
  Storage* storage = nullptr;
  /// In the list of pending nodes.
  Node* earlier = nullptr;
  Node* later = nullptr;

  /// For whoever walks the graph; meaningless unless `walk` is that walk's number.
  struct Notes {
    std::uint64_t walk = 0;
    int uses = 0;
    int step = 0;
    /// For a stored node, the offset that `step` stands for.
    std::int64_t offset = 0;
    bool is_wanted = false;
    bool feeds_new_work = false;
    bool repeats_work = false;
  } notes;
  /// The last search for readers that found this node, or started from it.
  std::uint64_t search = 0;

  bool is_pending() const { return form > Form::failed; }
  /// Whether it has a buffer of Twinfold's own that only pending nodes keep. One that is being updated in
  /// place is still its array's.
  bool is_retained() const {
    return storage == nullptr && buffer.memory.data() != nullptr && (!is_overwritten || is_abandoned);
  }
  /// The version over which its pending updates will be written, or itself.
  Node& before_updates() {
    Node* node = this;
    while (node->form == Form::update) node = node->inputs[0].node.get();
    return *node;
  }
  std::span<Input> used_inputs() { return {inputs.data(), input_count}; }

  /// Each of these ends a node's time as pending, and lets go of its inputs.
  void become_stored(Buffer result);
  void become_failed(std::exception_ptr cause);
  /// To the version that has just been written over this one.
  Buffer give_up_buffer();

  static void destroy(Node* node);
};

Ref<Node> make_stored(Device device, LayoutRef layout, Buffer buffer);
/// Takes over the inputs.
Ref<Node> make_pending(Form form, Device device, LayoutRef layout, std::span<Input> inputs,
                       Operation operation = {}, int axis = 0);

/// All the pending nodes, in the order of their recording, in which inputs come before their readers.
struct Backlog {
  Node* latest = nullptr;
  int count = 0;
  /// Buffers that no array has any more, and that only pending nodes keep.
  int retained_buffers = 0;
  std::int64_t retained_bytes = 0;
  /// The sequence number of the next node.
  std::uint64_t next_sequence = 0;
};
const Backlog& backlog();

/// For `Storage`, as it takes a node for its current version, or lets one go, perhaps for an update of it.
void set_storage(Node& node, Storage* storage, bool is_overwritten = false);
/// The same as it ends.
void abandon(Node& current);

}  // namespace twinfold::graph
