// Keeping the elements that a mask picks, in their order.
//
// The mask is cut into tiles. One kernel counts each tile's set elements. Given those counts, a second moves
// them.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

struct Selection {
  enum class Step : std::uint8_t { count, move_positions, move_values };

  Step step = Step::count;
  /// An unsigned one, of the results' size.
  DType dtype = uint64;
  bool is_gpu = false;
  /// Of the mask's address, as far as a GPU cares.
  std::uint8_t alignment = 1;
};

/// The kernels' words, in their order. All the arrays are dense, and the counts are int64.
struct SelectionArguments {
  std::int64_t length, tile_length;
  /// No more results are written, even if someone has changed the mask since it was counted.
  std::int64_t total;
  const std::byte *mask, *counts, *values, *results;
};

/// Long enough to leave few tiles, so that each can add up the counts before it.
std::int64_t selection_tile_length(std::int64_t length, const Machine& machine);
ir::Program schedule(const Selection& selection);

}  // namespace twinfold::kernel
