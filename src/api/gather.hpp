// The primitives behind indexing by arrays. None checks its offsets.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold::api {

/// The view of `x` with this shape and these strides, `shift` bytes on, each element of which is moved by the
/// bytes in an int64 `detour`, or is zero where a bool one is not set. `detour` broadcasts.
Array fetch(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift, const Array& detour);

/// Element `positions[i]` of the vector `x`, for each i.
Array fetch(const Array& x, const Array& positions);

/// 0, 1, 2, ... along one axis of an array of the given rank.
Array positions_along(int axis, int rank, std::int64_t count, Device device);

/// `x`, or a copy if it has bools in outside memory, whose bytes may be other than 0 and 1.
Array with_plain_bools(const Array& x);

/// Whether a GPU could load its elements whole.
bool is_aligned(const Array& x);
/// `x`, or a copy if it is not.
Array aligned(const Array& x);

}  // namespace twinfold::api
