// The parts of CUDA that neither macros nor the prelude can give a host compiler. Lines keep their numbers.
#pragma once

#include <string>
#include <string_view>

namespace twinfold::raw {

/// Turns each array that is `extern __shared__` into a reference to the dynamic shared memory, and sets aside
/// the source's own `uint64_t` and the like, which it must declare under NVRTC.
std::string for_host_compiler(std::string_view text);

}  // namespace twinfold::raw
