// The primitive behind writing to computed places. It checks none of them.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold::api {

/// Moves from an array's first element, each by some number of equal steps.
struct Places {
  /// They are int64, from `lowest` to `highest`.
  Array steps;
  std::int64_t step_bytes = 0;
  std::int64_t lowest = 0, highest = 0;
  bool may_repeat = false;
};

/// Writes `rows[i]` to `target` moved to place i, for each i of that vector. The last write to a place wins.
void scatter(const Array& target, const Places& places, const Array& rows);

/// Writes each of the values to a dense array, at the position in C order that `order` has for it.
void permute(const Array& target, const Array& order, const Array& values);

}  // namespace twinfold::api
