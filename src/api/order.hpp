// The order in which Twinfold sorts.
#pragma once

#include "twinfold/elementwise.hpp"

namespace twinfold::api {

inline Array precedes(const Array& a, const Array& b) {
  return is_floating(a.dtype()) || is_floating(b.dtype()) ? (a < b) | (isnan(b) & !isnan(a)) : a < b;
}

}  // namespace twinfold::api
