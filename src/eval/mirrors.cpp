#include "eval/mirrors.hpp"

#include <thread>
#include <unordered_map>

namespace twinfold::engine {
namespace {

struct Mirror {
  graph::Ref<graph::Node> node;
  Device device;
  runtime::Memory memory;
  std::thread::id maker;
};

auto& mirrors = *new std::unordered_map<const graph::Node*, Mirror>;

}  // namespace

std::byte* find_mirror(const graph::Node& node, Device device) {
  const auto found = mirrors.find(&node);
  return found != mirrors.end() && found->second.device == device ? found->second.memory.data() : nullptr;
}

bool has_mirror(const graph::Node& node) { return mirrors.contains(&node); }

void keep_mirror(graph::Node& node, Device device, runtime::Memory memory) {
  mirrors.insert_or_assign(&node,
                           Mirror{graph::Ref(&node), device, std::move(memory), std::this_thread::get_id()});
}

runtime::Memory take_mirror(const graph::Node& node) {
  if (mirrors.empty()) return {};
  const auto entry = mirrors.extract(&node);
  return entry ? std::move(entry.mapped().memory) : runtime::Memory();
}

void drop_unused_mirrors() {
  std::erase_if(mirrors, [](const auto& entry) { return entry.second.node->references == 1; });
}

void drop_own_mirrors() {
  std::erase_if(mirrors, [](const auto& entry) { return entry.second.maker == std::this_thread::get_id(); });
}

}  // namespace twinfold::engine
