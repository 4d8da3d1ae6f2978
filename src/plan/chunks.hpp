// Cutting a sweep over host memory into chunks that pass through a GPU.
//
// For each chunk the CPU packs the operands into a pinned slot, one copy takes them up, the GPU's kernels run
// on them, one copy brings the results down, and the CPU unpacks those.
#pragma once

#include "plan/launch.hpp"

namespace twinfold::plan {

struct Stream {
  /// Where a buffer of the chunks' launches lies, for the chunk with given indices.
  struct Window {
    enum class Base : std::uint8_t { buffer, host_slot, device_slot, zero };

    Base base = Base::buffer;
    int buffer = none;
    Access access{};
  };
  struct Launches {
    std::vector<Launch> pack, run, unpack;
  };

  /// Chunks along each axis.
  Dims counts;
  /// The axes whose last chunk is short. Bit i of a variant's number is set at the end of the i-th.
  Dims ragged_axes;
  std::vector<Launches> variants;
  std::vector<Window> windows;

  /// Within a slot.
  Extent uploaded, downloaded;
  std::int64_t pinned_bytes = 0;
  std::int64_t slot_bytes = 0;
  /// Each thread has two slots, unless there is a single chunk. The device's lie in a row in `slot_buffer`.
  int threads = 1;
  int slots = 1;
  int slot_buffer = none;
};

/// The two machines, and how much of the GPU's memory the slots may take.
struct Link {
  Machine gpu;
  Machine host;
  std::int64_t slot_budget = 0;
};

/// Whether the sweep's host operands are more than one chunk.
bool has_many_chunks(const Sweep& sweep, const Link& link, std::span<const BufferInfo> buffers);

/// A reduction across chunks leaves partial results, on the GPU if they fit, and sweeps in `finishes` that
/// combine them.
Stream stream_of(Sweep sweep, const Link& link, std::vector<BufferInfo>& buffers,
                 std::vector<Sweep>& finishes);

}  // namespace twinfold::plan
