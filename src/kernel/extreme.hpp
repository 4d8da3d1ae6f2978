// Where the first minimum or maximum of each stored row is, on a CPU.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::kernel {

/// One pass finds the first block that holds the extreme, and only that block is searched.
struct Extreme {
  /// `minimum` or `maximum`.
  Operation operation{};
  DType dtype = bool_;
  /// No more than a row has elements.
  std::int16_t lanes = 1;
};

/// The kernel's words, in their order. Each row is dense, and so are the int64 positions.
struct ExtremeArguments {
  std::int64_t row_count, rows_per_group, row_stride, length;
  const std::byte *rows, *positions;
};

Extreme extreme_for(Operation operation, DType dtype, std::int64_t length, const Machine& machine);
ir::Program schedule(const Extreme& extreme);

}  // namespace twinfold::kernel
