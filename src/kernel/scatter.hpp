// Writing the rows of a dense matrix to computed places.
#pragma once

#include <limits>

#include "ir/program.hpp"

namespace twinfold::kernel {

/// A CPU's group writes its rows in order.
struct Scatter {
  /// An unsigned one, of the elements' size.
  DType dtype = uint8;
  bool is_gpu = false;

  /// What a group takes: elements on a GPU, and rows on a CPU.
  static constexpr int group_share = 256;
  /// The offset of a row that is not written.
  static constexpr std::int64_t skipped = std::numeric_limits<std::int64_t>::min();
};

/// The kernel's words, in their order. An element goes to `target` plus the offsets of its row and its
/// column.
struct ScatterArguments {
  std::int64_t rows, columns;
  const std::byte *target, *row_offsets, *column_offsets, *values;
};

ir::Program schedule(const Scatter& scatter);

}  // namespace twinfold::kernel
