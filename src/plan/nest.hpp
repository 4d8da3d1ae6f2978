// Describing a sweep as a kernel's rows x columns nest.
#pragma once

#include "kernel/tiling.hpp"
#include "plan/launch.hpp"

namespace twinfold::plan {

/// Leaves the sweep with its outer axes first, then its rows, then its columns. Those two may have length 1.
void shape_as_nest(Sweep& sweep, const Machine& machine);

/// These take a sweep that has that shape.
kernel::Nest nest_of(const Sweep& sweep, const Machine& machine, std::span<const BufferInfo> buffers);
Launch launch_of_nest(const Sweep& sweep, const kernel::Cut& cut, const Machine& machine,
                      std::span<const BufferInfo> buffers);

}  // namespace twinfold::plan
