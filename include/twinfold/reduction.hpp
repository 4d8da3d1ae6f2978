// Reductions. All use the one pairwise order that docs/semantics.md defines.
#pragma once

#include <optional>

#include "twinfold/array.hpp"

namespace twinfold {

/// A bool that takes no number, so that `sum(x, {0, 1})` does not pass for an axis and `keepdims`.
struct Flag {
  Flag(std::same_as<bool> auto is_set) : value(is_set) {}
  operator bool() const { return value; }

  bool value;
};

struct ReductionOptions {
  /// One axis or several. By default, all.
  OptionalDims axis{};
  Flag keepdims = false;
  /// The dtype to compute and answer in, for `sum`, `prod` and `mean`.
  std::optional<DType> dtype{};
};

/// Integers widen to 64 bits, as in NumPy.
Array sum(const Array& x, const ReductionOptions& options = {});
Array prod(const Array& x, const ReductionOptions& options = {});
/// NaN wins, and -0 is below +0. An empty axis is a ValueError.
Array min(const Array& x, const ReductionOptions& options = {});
Array max(const Array& x, const ReductionOptions& options = {});
/// The first position of `min` or `max`, along one axis or, by default, in C order.
Array argmin(const Array& x, const ReductionOptions& options = {});
Array argmax(const Array& x, const ReductionOptions& options = {});
Array any(const Array& x, const ReductionOptions& options = {});
Array all(const Array& x, const ReductionOptions& options = {});
Array count_nonzero(const Array& x, const ReductionOptions& options = {});
Array mean(const Array& x, const ReductionOptions& options = {});

/// The sum of squared distances from the mean, over n - `correction`.
Array var(const Array& x, const ReductionOptions& options = {}, double correction = 0);
/// The square root of `var`. It is `std` in Python; in C++ that name would hide the namespace.
Array stddev(const Array& x, const ReductionOptions& options = {}, double correction = 0);
/// The `order`-norm of the elements along the axes. `order` may be 0 or infinite.
Array vector_norm(const Array& x, const ReductionOptions& options = {}, double order = 2);

/// Running sums and products along one axis, which may be left out for a vector. Element i has the bits of
/// the `sum` or `prod` of the first i + 1.
struct ScanOptions {
  std::optional<std::int64_t> axis{};
  std::optional<DType> dtype{};
  /// Starts the result with the sum or product of no elements.
  bool include_initial = false;
};
Array cumulative_sum(const Array& x, const ScanOptions& options = {});
Array cumulative_prod(const Array& x, const ScanOptions& options = {});

/// These keep the dtype, and have no initial value.
Array cumulative_min(const Array& x, const ScanOptions& options = {});
Array cumulative_max(const Array& x, const ScanOptions& options = {});

}  // namespace twinfold
