// Adding an operation to the graph, and evaluating at once what may not wait.
#pragma once

#include "graph/storage.hpp"

namespace twinfold::engine {

/// An operation on the current versions of some storages, and on numbers. No array in it is empty.
struct Recipe {
  graph::Form form;
  Device device;
  graph::LayoutRef layout;
  std::span<graph::Input> inputs;
  Operation operation{};
  int axis = 0;
};

/// A new storage for the result.
graph::Ref<graph::Storage> record(Recipe&& recipe);

/// Writes the result, which has the dtype of `target` and broadcasts to it. If this throws, nothing is
/// written.
void record_write(const graph::View& target, Recipe&& recipe);

}  // namespace twinfold::engine
