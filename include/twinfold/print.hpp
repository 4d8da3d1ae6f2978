// Arrays as text, laid out as NumPy does it.
#pragma once

#include <iosfwd>
#include <string>

#include "twinfold/array.hpp"

namespace twinfold {

/// The defaults are NumPy's.
struct PrintOptions {
  /// The most digits after the point.
  int precision = 8;
  /// An array with more elements shows only `edge_items` at each end of each axis.
  std::int64_t threshold = 1000;
  int edge_items = 3;
  int line_width = 75;
  /// Never turns to scientific notation for the sake of small numbers.
  bool suppress = false;
  std::string separator = " ";
  /// The width of what the caller writes before the first line; later lines are indented to match.
  int indent = 0;
};

/// Waits for the array, and copies only the elements that it shows.
std::string to_string(const Array& x, const PrintOptions& options = {});
/// Uses the stream's precision.
std::ostream& operator<<(std::ostream& stream, const Array& x);
std::ostream& operator<<(std::ostream& stream, const Dims& dims);
std::ostream& operator<<(std::ostream& stream, DType dtype);

}  // namespace twinfold
