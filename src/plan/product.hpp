// Recognising a sweep that is a matrix product, however it was written, and planning its launches.
#pragma once

#include "plan/launch.hpp"

namespace twinfold::plan {

/// Whether an expanded step sums the product of two terms, each of which is the same along an axis of the
/// other, and the machine would do it sooner in tiles than in a nest.
bool is_matrix_product(const Sweep& single, const Machine& machine);

/// Computes each factor once, into panels unless it is read where it lies, and multiplies those.
std::vector<Launch> launches_of_product(Sweep sweep, const Machine& machine,
                                        std::vector<BufferInfo>& buffers);

}  // namespace twinfold::plan
