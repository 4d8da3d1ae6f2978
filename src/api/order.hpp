// The order in which Twinfold sorts, and what other functions take from sorting.
#pragma once

#include "twinfold/elementwise.hpp"

namespace twinfold::api {

inline Array precedes(const Array& a, const Array& b) {
  return is_floating(a.dtype()) || is_floating(b.dtype()) ? (a < b) | (isnan(b) & !isnan(a)) : a < b;
}

/// Whether each element of a sorted vector differs from the one before it.
Array starts_of_runs(const Array& sorted);

/// The elements of `x` for which a mask of its shape and device is set. It must have some elements.
Array compress(const Array& x, const Array& mask);

}  // namespace twinfold::api
