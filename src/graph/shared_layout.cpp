#include "graph/shared_layout.hpp"

#include <unordered_set>

namespace twinfold::graph {
namespace {

struct Key {
  const Layout* layout;
  std::size_t hash;

  friend bool operator==(const Key& a, const Key& b) { return *a.layout == *b.layout; }
};

struct KeyHash {
  std::size_t operator()(const Key& key) const noexcept { return key.hash; }
};

std::size_t hash_of(const Layout& layout) {
  auto hash = static_cast<std::size_t>(layout.dtype);
  for (int axis = 0; axis < layout.rank(); ++axis)
    hash = (hash * 1000003 + static_cast<std::size_t>(layout.shape[axis])) * 8191 +
           static_cast<std::size_t>(layout.strides[axis]);
  return hash;
}

auto& table = *new std::unordered_set<Key, KeyHash>;
auto& scalar_layouts = *new std::array<LayoutRef, dtypes.size()>;
/// The last few stay alive, since a loop tends to make and drop the same ones.
auto& recent = *new std::array<LayoutRef, 64>;
std::size_t made = 0;

}  // namespace

LayoutRef share(const Layout& layout) {
  const std::size_t hash = hash_of(layout);
  if (const auto found = table.find({&layout, hash}); found != table.end())
    return LayoutRef(static_cast<const SharedLayout*>(found->layout));
  const bool is_result_layout = layout == dense_layout_like(layout.dtype, layout.shape, std::array{&layout});
  LayoutRef shared(new SharedLayout{layout, element_count(layout.shape), extent_of(layout), is_result_layout,
                                    twinfold::may_overlap_itself(layout), hash});
  table.insert({shared.get(), hash});
  recent[made++ % recent.size()] = shared;
  return shared;
}

const LayoutRef& scalar_layout(DType dtype) {
  LayoutRef& layout = scalar_layouts[static_cast<std::size_t>(dtype)];
  if (!layout) layout = share({dtype});
  return layout;
}

void SharedLayout::destroy(const SharedLayout* layout) {
  table.erase({layout, layout->hash});
  delete layout;
}

}  // namespace twinfold::graph
