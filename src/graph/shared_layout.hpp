// Layouts that exist once each, so that a pointer can stand for one and comparing them costs nothing.
#pragma once

#include "core/layout.hpp"
#include "graph/ref.hpp"

namespace twinfold::graph {

struct SharedLayout : Layout {
  std::int64_t size = 0;
  Extent extent{};
  /// Whether this is the layout that an element-wise result would take from it.
  bool is_result_layout = false;
  bool may_overlap_itself = false;
  std::size_t hash = 0;
  mutable int references = 0;

  static void destroy(const SharedLayout* layout);
};

using LayoutRef = Ref<const SharedLayout>;

LayoutRef share(const Layout& layout);
/// The 0-d layout of a dtype.
const LayoutRef& scalar_layout(DType dtype);

}  // namespace twinfold::graph
