// Bringing a raw kernel's arrays to its device, in the layout that it expects.
#pragma once

#include "api/direct.hpp"
#include "raw/module.hpp"

namespace twinfold::api {

/// The array for one of a kernel's pointers.
struct RawPointer {
  int parameter;
  Array given;
  bool reads, writes;
  /// What the kernel gets: `given` or a copy. Its elements are in C order, with rows `given.pitch()` apart.
  std::optional<Array> passed{};
  bool is_copied_back = false;
};

/// Sets what is passed for each. Pointers that are given one view share a copy.
void place(std::span<RawPointer> pointers, const raw::Function& function, Device device, Direct& direct);

}  // namespace twinfold::api
