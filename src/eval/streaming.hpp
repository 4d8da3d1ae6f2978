// Passing a stream's chunks through a GPU, with packing, both copies and the kernels all overlapped.
#pragma once

#include "eval/stages.hpp"

namespace twinfold::engine {

/// Makes sure that the device's ring of pinned slots is large enough.
void prepare_stream(const plan::Stream& stream, Device device);

/// Has finished when it returns, even if it throws.
void run_stream(const plan::Stream& stream, Device device, const Bindings& bindings);

}  // namespace twinfold::engine
