// What an `Array` points to: a view, of a storage, whose contents are a node.
#pragma once

#include <atomic>

#include "graph/node.hpp"

namespace twinfold::graph {

/// The identity that views share, through all the versions that writes make.
struct Storage : Pooled<Storage> {
  explicit Storage(Ref<Node> first) { set_current(std::move(first)); }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { abandon(*current); }

  void set_current(Ref<Node> version) {
    if (current) set_storage(*current, nullptr, /*is_overwritten=*/true);
    current = std::move(version);
    set_storage(*current, this);
  }

  /// Others can reach its memory: it is wrapped, or has a live export.
  bool is_exposed() const { return exposures > 0; }
  /// And they may touch it at any moment, since no fused call has borrowed it from them.
  bool is_volatile() const { return exposures > borrowed_exposures; }

  /// It is on a GPU, but the host can touch it.
  bool is_shared_with_host() const { return memory == MemoryKind::managed || memory == MemoryKind::pinned; }

  static void destroy(Storage* storage) { delete storage; }

  int references = 0;
  /// Live exports, and one more if it is wrapped.
  int exposures = 0;
  int borrowed_exposures = 0;
  /// Fused calls that have borrowed it.
  int borrowers = 0;
  MemoryKind memory = MemoryKind::ordinary;
  Ref<Node> current;
  /// While it is exposed, the address from which offsets count.
  std::byte* origin = nullptr;
};

struct View : Pooled<View> {
  View(Ref<Storage> of, LayoutRef with, std::int64_t from = 0)
      : device(of->current->device), storage(std::move(of)), layout(std::move(with)), offset(from) {}

  /// Handles are copied without the lock, and a view's fields never change.
  std::atomic<int> references = 1;
  bool is_read_only = false;
  bool is_scalar = false;
  Device device;
  Ref<Storage> storage;
  LayoutRef layout;
  std::int64_t offset;

  /// The elements as they are now.
  Input input() const { return {storage->current, layout, offset}; }
};

}  // namespace twinfold::graph
