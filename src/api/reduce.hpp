// The primitive under every reduction and product.
#pragma once

#include "twinfold/array.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::api {

/// Combines along each of the sorted `axes`, the last first, in the dtype of `x`. They stay, with length 1.
/// An empty axis gives the identity of `add` or `multiply`. The result lies in memory as `x` does, or in C
/// order.
Array reduce(const Array& x, Operation operation, const Dims& axes, bool in_c_order = false);

/// Drops the reduced axes unless `keepdims`. A 0-d result is a scalar.
Array finish_reduction(const Array& reduced, const Dims& axes, bool keepdims);

/// Float16 is summed in float32.
constexpr DType accumulator_of(DType dtype) { return dtype == float16 ? float32 : dtype; }

/// `x` rounded to `dtype`, in the dtype in which that is summed.
Array as_accumulated(const Array& x, DType dtype);

/// NumPy widens the sums and products of integers to 64 bits.
constexpr DType total_dtype(DType dtype) {
  return is_floating(dtype) ? dtype : is_unsigned(dtype) ? uint64 : int64;
}

}  // namespace twinfold::api
