// The schedule of a matrix product, whose factors have been packed into panels.
//
// A panel holds a few rows of the left factor, or columns of the right one, side by side for each position
// along the summed axis. A thread keeps a small tile of the result, so that it uses each load several times.
// A CPU takes the left factor an element at a time, so stored rows serve it as well as panels.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

/// All that is compiled into the kernel.
struct Product {
  /// A thread's tile, and how many positions it sums in one piece of straight code.
  int rows = 1;
  int columns = 1;
  int depth = 1;
  /// A group is a square of threads with this side.
  int side = 1;
  int register_levels = 0;
  int resident_groups = 1;
  DType dtype = bool_;
  bool has_dense_rows = false;
  /// The left factor is not packed: its elements are adjacent along the summed axis.
  bool reads_left_rows = false;
  std::uint8_t outer_rank = 0;

  int panel_rows() const { return rows * side; }
  int panel_columns() const { return columns * side; }
};

Product tile_product(DType dtype, const Machine& machine);

/// The arguments are the rows, the columns, the length of the sum, the length of one part of it, and the rows
/// that a group takes; then the extents of the outer axes, the last of which counts the parts. For the left
/// panels, the right ones and the result, there follow an address and a stride for each outer axis, and last
/// come the left factor's stride by row and the result's by row and by column. Groups go across, then down,
/// then over the outer axes.
ir::Program schedule(const Product& product);

}  // namespace twinfold::kernel
