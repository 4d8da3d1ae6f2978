// Other arrangements of an array's elements. All are views unless they say otherwise.
#pragma once

#include <optional>

#include "twinfold/array.hpp"

namespace twinfold {

/// One extent may be -1. Copies only where NumPy would, unless `copy` insists either way.
Array reshape(const Array& x, const Shape& shape, std::optional<bool> copy = {});
Array permute_dims(const Array& x, const Dims& axes);
Array moveaxis(const Array& x, const Dims& source, const Dims& destination);
/// Swaps the last two axes.
Array matrix_transpose(const Array& x);
/// `axes` are positions in the result.
Array expand_dims(const Array& x, const Dims& axes);
/// Without `axes`, drops every axis of length 1.
Array squeeze(const Array& x, const OptionalDims& axes = {});
/// Without `axes`, reverses every axis.
Array flip(const Array& x, const OptionalDims& axes = {});
/// The view is read-only.
Array broadcast_to(const Array& x, const Shape& shape);
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// The arrays with one common shape. Those that had to be stretched are read-only.
std::vector<Array> broadcast_arrays(std::vector<Array> arrays);
/// `x` if its elements are dense and in C order, else such a copy.
Array ascontiguousarray(const Array& x);

}  // namespace twinfold
