// Finding the pending values that would change if some memory did.
#pragma once

#include <vector>

#include "graph/node.hpp"

namespace twinfold::graph {

/// Adds to `found` the current version of each storage that reads one of `sources`, directly or through nodes
/// that belong to no storage. Once those are stored, nothing reads the sources any more.
void find_readers(std::span<Node* const> sources, std::vector<Node*>& found);

}  // namespace twinfold::graph
