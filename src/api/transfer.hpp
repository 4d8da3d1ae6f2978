// Copying dense arrays' bytes to, from and between devices.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold::api {

/// Copies the elements of a dense array to the host, as they lie but in the host's byte order.
void read_bytes(const Array& dense, std::byte* destination);

/// Whether a copy of `x` to a device is large enough to go in overlapped chunks, as a recorded operation.
bool is_streamed(const Array& x, Device device);

/// A copy on another device, with its axes in the same order in memory.
Array transfer(const Array& x, Device device);

}  // namespace twinfold::api
