// What indexing takes from the functions that search.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold::api {

/// Whether each element of a sorted vector differs from the one before it.
Array starts_of_runs(const Array& sorted);

/// The elements of `x` for which a mask of its shape and device is set. It must have some elements.
Array compress(const Array& x, const Array& mask);

}  // namespace twinfold::api
