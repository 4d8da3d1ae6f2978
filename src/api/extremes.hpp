// `argmin` and `argmax`.
#pragma once

#include "twinfold/array.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::api {

/// Where the first `minimum` or `maximum` is, counted in C order over one axis or over all. They stay, with
/// length 1, and must have elements.
Array position_of_extreme(const Array& x, Operation operation, const Dims& axes);

}  // namespace twinfold::api
