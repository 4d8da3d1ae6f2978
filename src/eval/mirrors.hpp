// Copies on a GPU of stored host values, which a fused call keeps from one evaluation to the next.
// A node's value never changes, so its mirror goes stale only if others can write to its memory.
#pragma once

#include "graph/node.hpp"

namespace twinfold::engine {

/// Null if the node has none there.
std::byte* find_mirror(const graph::Node& node, Device device);

bool has_mirror(const graph::Node& node);

void keep_mirror(graph::Node& node, Device device, runtime::Memory memory);
/// Takes a node's mirror away, for the version that has been written over it.
runtime::Memory take_mirror(const graph::Node& node);
inline void drop_mirror(const graph::Node& node) { take_mirror(node); }

/// Drops those of the nodes that nothing else refers to.
void drop_unused_mirrors();
/// Drops those that this thread made.
void drop_own_mirrors();

}  // namespace twinfold::engine
