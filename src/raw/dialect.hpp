// The parts of CUDA that neither macros nor the prelude can give a host compiler. Lines keep their numbers.
#pragma once

#include <string>
#include <string_view>

namespace twinfold::raw {

/// Turns each array that is `extern __shared__` into a reference to the dynamic shared memory.
std::string rewrite_dynamic_shared(std::string_view text);

/// Directives that let the source declare its own `uint64_t` and the like, as it must under NVRTC.
std::string make_room_for_integers(std::string_view text);

}  // namespace twinfold::raw
