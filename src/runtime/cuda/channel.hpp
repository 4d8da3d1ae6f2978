// A GPU's channel: a stream of its own and a pinned buffer.
#pragma once

#include <bit>

#include "runtime/cuda/kernel.hpp"

namespace twinfold::runtime::cuda {

class CudaChannel final : public Channel {
 public:
  CudaChannel(const Context& context, std::size_t bytes)
      : context_(context),
        driver_(context.driver()),
        bytes_(bytes),
        pinned_(context, driver_.pinned_free),
        stream_(context, driver_.stream_destroy) {
    const Context::Scope scope(context_);
    driver_.pinned_allocate(pinned_.receiver(), bytes);
    driver_.stream_create(stream_.receiver(), StreamFlags::non_blocking);
  }

  std::span<std::byte> pinned() const override { return {static_cast<std::byte*>(pinned_.get()), bytes_}; }

  void upload(std::byte* destination, std::span<const std::byte> source) override {
    const Context::Scope scope(context_);
    driver_.start_copy_to_device(std::bit_cast<DevicePointer>(destination), source.data(), source.size(),
                                 stream_.get());
  }

  void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) override {
    const Context::Scope scope(context_);
    static_cast<const CudaKernel&>(kernel).launch(stream_.get(), grid, arguments);
  }

  void download(std::span<std::byte> destination, const std::byte* source) override {
    const Context::Scope scope(context_);
    driver_.start_copy_to_host(destination.data(), std::bit_cast<DevicePointer>(source), destination.size(),
                               stream_.get());
  }

  void wait() override {
    const Context::Scope scope(context_);
    driver_.stream_synchronize(stream_.get());
  }

 private:
  const Context& context_;
  const Driver& driver_;
  std::size_t bytes_;
  Owned<void*> pinned_;
  Owned<StreamHandle> stream_;
};

}  // namespace twinfold::runtime::cuda
