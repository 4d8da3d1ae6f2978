// Sorting, searching and sets. Numbers are in their usual order, with -0 equal to +0 and NaN last.
// These run at their line, where their arrays live.
#pragma once

#include <optional>

#include "twinfold/array.hpp"

namespace twinfold {

struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
};

/// Both are stable.
Array sort(const Array& x, const SortOptions& options = {});
Array argsort(const Array& x, const SortOptions& options = {});

/// For each axis, the indices of the elements that are not zero, in C order.
std::vector<Array> nonzero(const Array& x);
/// Their positions among all the elements.
Array flatnonzero(const Array& x);

enum class Side : std::uint8_t { left, right };
/// Where each value would go into a vector that is sorted, or that `sorter` sorts.
Array searchsorted(const Array& sorted, const Operand& values, Side side = Side::left,
                   const std::optional<Array>& sorter = {});

/// Whether each element equals one of `candidates`.
Array isin(const Operand& elements, const Operand& candidates);

struct Unique {
  /// In ascending order. Each NaN is distinct.
  Array values;
  /// Of each value's first occurrence, in C order.
  Array indices;
  /// For each element, the position of its value.
  Array inverse_indices;
  Array counts;
};
Unique unique_all(const Array& x);
Array unique_values(const Array& x);
/// Only `values` and `counts` are set.
Unique unique_counts(const Array& x);

}  // namespace twinfold
