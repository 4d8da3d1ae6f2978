// Asking early for the memory that a CPU's own prefetchers would fetch too late.
#pragma once

#include "kernel/terms.hpp"

namespace twinfold::kernel {

/// A schedule calls these at the places that they name. Each emits nothing unless the tiling asks for it.
class Prefetcher {
 public:
  Prefetcher(const Nest& nest, const Tiling& tiling, const std::vector<Cursor>& cursors)
      : nest_(nest), tiling_(tiling), cursors_(cursors) {}

  /// Before a step, given its first tile.
  void before_step(const Tile& tile) const;
  /// In each tile of the first pass that reduces along the rows.
  void in_first_reduction(const Site& at) const;
  /// In each tile of the pass that gives the elements' outputs.
  void in_last_pass(const Site& at, bool follows_reduction) const;

 private:
  int rows_of_first_pass() const;
  void next_rows(const Site& at, int first_row, int end_row) const;

  const Nest& nest_;
  const Tiling& tiling_;
  const std::vector<Cursor>& cursors_;
};

}  // namespace twinfold::kernel
