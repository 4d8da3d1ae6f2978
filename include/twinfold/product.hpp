// Products of vectors and matrices: pairwise sums of the rounded products, in the promoted dtype.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold {

/// Python's `a @ b`.
Array matmul(const Array& a, const Array& b);
/// Dot products along `axis`, with the other axes broadcast.
Array vecdot(const Array& a, const Array& b, std::int64_t axis = -1);
/// Sums over `a_axes` of `a`, paired with `b_axes` of `b`, as if they were one axis.
Array tensordot(const Array& a, const Array& b, const Dims& a_axes, const Dims& b_axes);
/// Sums over the last `count` axes of `a`, paired with the first `count` of `b`.
Array tensordot(const Array& a, const Array& b, int count = 2);

}  // namespace twinfold
