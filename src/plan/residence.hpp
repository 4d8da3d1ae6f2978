// Where each buffer is while a GPU works on arrays that live on the host.
//
// A host buffer that one sweep touches once is streamed. One that is used again gets a mirror, a whole copy
// on the GPU, if that fits. A temporary is on the GPU if it fits, and otherwise on the host.
#pragma once

#include "plan/chunks.hpp"
#include "plan/sweeps.hpp"

namespace twinfold::plan {

struct Mirror {
  /// The stored step whose mirror exists already, and the one whose value it holds at the end, if that is
  /// kept.
  int given = none;
  int kept = none;
  int buffer = none;
};

/// Marks the buffers that are on the host, points the sweeps at mirrors, and adds the sweeps that fill those
/// and copy them back. A mirror starts at the lowest byte of its step's layout.
std::vector<Mirror> choose_residence(const Problem& problem, const Link& link, Sweeps& sweeps,
                                     std::vector<BufferInfo>& buffers);

}  // namespace twinfold::plan
