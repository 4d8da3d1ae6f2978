// What goes between the brackets of `x[{...}]`: NumPy's indexing.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <variant>

namespace twinfold {

/// Python's `start:stop:step`. `Slice{}` is a whole axis, and `Slice{.step = -1}` reverses it.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

class Array;

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis{};
inline constexpr Ellipsis ellipsis{};

struct Index {
  Index(std::integral auto position) : value(static_cast<std::int64_t>(position)) {}
  Index(Slice slice) : value(slice) {}
  Index(NewAxis tag) : value(tag) {}
  Index(Ellipsis tag) : value(tag) {}
  /// Integers or a mask. It only refers to the array.
  Index(const Array& array) : value(&array) {}

  std::variant<std::int64_t, Slice, NewAxis, Ellipsis, const Array*> value;
};

}  // namespace twinfold
