// Binary searches of one sorted vector.
#pragma once

#include "ir/program.hpp"

namespace twinfold::kernel {

/// Counts the table's elements that come before each value, as `<` has it, but with NaNs last.
struct Bisection {
  DType table_dtype = bool_;
  DType value_dtype = bool_;
  bool counts_equal = false;
  /// Whether the table is.
  bool is_dense = false;
  bool is_gpu = false;

  /// How many values a group takes.
  static constexpr int group_share = 1024;
};

/// The kernel's words, in their order. The table is not empty. The values and the int64 counts are dense.
struct BisectionArguments {
  std::int64_t table_length, table_stride, value_count;
  const std::byte *table, *values, *counts;
};

ir::Program schedule(const Bisection& search);

}  // namespace twinfold::kernel
