#include "runtime/backend.hpp"

#include "core/fail.hpp"
#include "runtime/host.hpp"

namespace twinfold::runtime {

std::size_t Backend::capacity() const { return host::memory_bytes(); }

std::unique_ptr<Channel> Backend::open_channel(std::size_t /*pinned_bytes*/) {
  fail<InternalError>("internal error: {} has no channels", description());
}

std::shared_ptr<std::byte> Backend::allocate_shared(MemoryKind, std::size_t) {
  fail<InternalError>("internal error: {} has no managed or pinned memory", description());
}

CudaVersions Backend::cuda_versions() const { fail<DeviceError>("{} cannot run CUDA code", description()); }

std::vector<CubinKernel> Backend::load_cubin(const std::string&, std::span<const std::string>) {
  fail<DeviceError>("{} cannot run CUDA code", description());
}

CallerStream& caller_stream() {
  thread_local constinit CallerStream stream;
  return stream;
}

}  // namespace twinfold::runtime
