// Recognising a sweep that is a matrix product, however it was written, and planning its launches.
#pragma once

#include "plan/launch.hpp"

namespace twinfold::plan {

/// Whether an expanded step sums the product of two terms, each of which is the same along a long axis of the
/// other.
bool is_matrix_product(const Sweep& single);

/// Computes each factor once, into panels, and multiplies those.
std::vector<Launch> launches_of_product(Sweep sweep, const Machine& machine,
                                        std::vector<BufferInfo>& buffers);

}  // namespace twinfold::plan
