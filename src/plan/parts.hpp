// Sweeps that the planner adds of its own: combining the parts of a shared-out reduction, and plain copies.
#pragma once

#include "plan/launch.hpp"

namespace twinfold::plan {

/// Sends each reducing write to a new buffer, in which the stride of the reduced axis steps from part to
/// part. Gives the sweeps that combine the parts.
std::vector<Sweep> write_in_parts(Sweep& sweep, std::int64_t parts, const Machine& machine,
                                  std::vector<BufferInfo>& buffers);

/// Turns `totals`, a copy of `scan`, into the sweep that reduces each part, and gives `scan` its carries.
/// Gives the sweeps that go between the two, and build those from the totals.
std::vector<Sweep> scan_in_parts(Sweep& scan, Sweep& totals, std::int64_t parts,
                                 std::vector<BufferInfo>& buffers);

/// Where a nest would read the same strided elements again and again, has it read a dense copy. Gives the
/// sweeps that make the copies.
std::vector<Sweep> copy_strided_operands(Sweep& nest, const Machine& machine,
                                         std::vector<BufferInfo>& buffers);

/// Copies bits, whatever they mean.
Sweep copying(const Shape& shape, Reference source, Reference target);

}  // namespace twinfold::plan
