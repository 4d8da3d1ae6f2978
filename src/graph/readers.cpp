#include "graph/readers.hpp"

#include <algorithm>

namespace twinfold::graph {

void find_readers(std::span<Node* const> sources, std::vector<Node*>& found) {
  static std::uint64_t search = 0;
  ++search;
  std::uint64_t oldest = backlog().next_sequence;
  for (Node* source : sources) {
    source->search = search;
    oldest = std::min(oldest, source->sequence);
  }
  Node* first = nullptr;
  for (Node* node = backlog().latest; node != nullptr && node->sequence > oldest; node = node->earlier)
    first = node;

  const auto is_marked = [](const Input& input) { return input.node && input.node->search == search; };
  for (Node* node = first; node != nullptr; node = node->later) {
    if (std::ranges::none_of(node->used_inputs(), is_marked)) continue;
    if (node->storage != nullptr) {
      found.push_back(node);
    } else {
      node->search = search;
    }
  }
}

}  // namespace twinfold::graph
