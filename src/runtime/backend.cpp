#include "runtime/backend.hpp"

#include "runtime/host.hpp"

namespace twinfold::runtime {

std::size_t Backend::capacity() const { return host::memory_bytes(); }

}  // namespace twinfold::runtime
