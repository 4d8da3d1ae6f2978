// The schedule of a nest: the IR that walks it with a given tiling, on a CPU or a GPU.
#pragma once

#include <string>

#include "ir/program.hpp"
#include "kernel/nest.hpp"
#include "kernel/tiling.hpp"
#include "twinfold/dims.hpp"

namespace twinfold::kernel {

ir::Program schedule(const Nest& nest, const Tiling& tiling);

/// Equal keys mean equal programs.
std::string key_of(const Nest& nest, const Tiling& tiling);

/// The first of a launch's argument words, for a nest whose `shape` ends with its rows and columns. After
/// them, each operand has its address and a stride for each axis of that shape; then come the scalars.
std::vector<std::uint64_t> leading_arguments(const Shape& shape, const Tiling& tiling,
                                             const Division& division);

}  // namespace twinfold::kernel
