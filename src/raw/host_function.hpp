// Launching a raw kernel that was compiled for the CPU, with or without checking.
#pragma once

#include "raw/host_library.hpp"

namespace twinfold::raw {

/// The library's kernel at `index`. `checks` says how the library was compiled.
std::shared_ptr<Function> host_function(std::shared_ptr<const HostLibrary> library, std::size_t index,
                                        bool checks);

}  // namespace twinfold::raw
