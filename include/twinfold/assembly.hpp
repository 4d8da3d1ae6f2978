// New arrays that are put together from the elements of others.
#pragma once

#include <optional>

#include "twinfold/array.hpp"

namespace twinfold {

/// Without an axis, joins the flattened arrays.
Array concat(const std::vector<Array>& arrays, std::optional<std::int64_t> axis = 0);
Array stack(const std::vector<Array>& arrays, std::int64_t axis = 0);
/// Views of `x` at each position along an axis.
std::vector<Array> unstack(const Array& x, std::int64_t axis = 0);

/// Without `axes`, rolls the elements in C order. A single shift serves all the axes.
Array roll(const Array& x, const Dims& shifts, const OptionalDims& axes = {});
/// `counts` is a number, or a vector with one for each position. Without an axis, `x` is flattened.
Array repeat(const Array& x, const Operand& counts, std::optional<std::int64_t> axis = {});
Array tile(const Array& x, const Dims& repetitions);

/// Negative indices count from the end. Without an axis, `x` is flattened.
Array take(const Array& x, const Array& indices, std::optional<std::int64_t> axis = {});
Array take_along_axis(const Array& x, const Array& indices, std::int64_t axis = -1);

/// `x` with zeros above, or below, a diagonal of its last two axes.
Array tril(const Array& x, std::int64_t diagonal = 0);
Array triu(const Array& x, std::int64_t diagonal = 0);

/// With `is_cartesian`, the first two axes are swapped, as for x and y in an image.
std::vector<Array> meshgrid(const std::vector<Array>& vectors, bool is_cartesian = true);

struct DiffOptions {
  std::int64_t axis = -1;
  std::int64_t n = 1;
  std::optional<Array> prepend{};
  std::optional<Array> append{};
};
/// The differences between neighbours, taken `n` times.
Array diff(const Array& x, const DiffOptions& options = {});

}  // namespace twinfold
