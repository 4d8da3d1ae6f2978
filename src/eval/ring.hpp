// The pinned buffers and streams through which host arrays reach a GPU: at most 256 MiB for each device.
#pragma once

#include <vector>

#include "runtime/backend.hpp"

namespace twinfold::engine {

using Channels = std::vector<std::unique_ptr<runtime::Channel>>;

/// Channels on loan from a device's ring. It waits while other leases fill the ring.
class Lease {
 public:
  Lease(Device device, int count, std::int64_t least_bytes);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  const Channels& channels() const { return channels_; }

 private:
  Device device_;
  Channels channels_;
};

/// Frees the channels that are not on loan.
void release_rings();

}  // namespace twinfold::engine
