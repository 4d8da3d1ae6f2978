#include "runtime/backend.hpp"

#include "core/fail.hpp"
#include "runtime/host.hpp"

namespace twinfold::runtime {

std::size_t Backend::capacity() const { return host::memory_bytes(); }

std::unique_ptr<Channel> Backend::open_channel(std::size_t /*pinned_bytes*/) {
  fail<InternalError>("internal error: {} has no channels", description());
}

}  // namespace twinfold::runtime
