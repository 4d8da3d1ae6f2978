// Numbering the distinct items of a short list.
#pragma once

#include <algorithm>
#include <vector>

namespace twinfold {

/// The position of the first item that `matches`, which is `item` at the end if there was none.
template <class T>
int find_or_add(std::vector<T>& items, const T& item, const auto& matches) {
  const auto position = std::ranges::find_if(items, matches) - items.begin();
  if (position == std::ssize(items)) items.push_back(item);
  return static_cast<int>(position);
}

template <class T>
int find_or_add(std::vector<T>& items, const T& item) {
  return find_or_add(items, item, [&](const T& other) { return other == item; });
}

}  // namespace twinfold
