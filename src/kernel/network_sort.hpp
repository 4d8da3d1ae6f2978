// A stable sort of short rows on a CPU, by a bitonic network in its vectors.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

struct NetworkSort {
  DType dtype = bool_;
  /// If so, the results are the elements' int64 positions in their rows.
  bool wants_positions = false;
  /// The elements of a block, which is sorted in registers.
  std::uint8_t lanes = 0;
  /// If not, a row is one block.
  bool merges = false;
};

/// The kernel's words, in their order. Both matrices are dense. See `sort_key` for `flip`.
struct NetworkSortArguments {
  std::int64_t rows, rows_per_group, length, flip;
  const std::byte *keys, *results;
};

/// Up to this length, the network costs less than radix passes.
std::int64_t longest_network_row(DType dtype, bool wants_positions, const Machine& machine);
NetworkSort network_sort_for(DType dtype, bool wants_positions, std::int64_t length, const Machine& machine);
ir::Program schedule(const NetworkSort& sort);

}  // namespace twinfold::kernel
