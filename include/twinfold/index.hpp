// What goes between the brackets of `x[{...}]`: NumPy's indexing.
#pragma once

#include <cstdint>
#include <optional>

namespace twinfold {

/// Python's `start:stop:step`. `Slice{}` is a whole axis, and `Slice{.step = -1}` reverses it.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis{};
inline constexpr Ellipsis ellipsis{};

}  // namespace twinfold
