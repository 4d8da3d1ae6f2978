// Keeps `counters` on behalf of any backend.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/compile.hpp"
#include "runtime/counters.hpp"

namespace twinfold::runtime {

class CountingChannel final : public Channel {
 public:
  explicit CountingChannel(std::unique_ptr<Channel> inner) : inner_(std::move(inner)) {}

  std::span<std::byte> pinned() const override { return inner_->pinned(); }
  void wait() override { inner_->wait(); }

  void upload(std::byte* destination, std::span<const std::byte> pinned_source) override {
    inner_->upload(destination, pinned_source);
    counters.bytes_uploaded += std::ssize(pinned_source);
  }

  void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) override {
    ++counters.launches;
    inner_->launch(kernel, grid, arguments);
  }

  void download(std::span<std::byte> pinned_destination, const std::byte* source) override {
    inner_->download(pinned_destination, source);
    counters.bytes_downloaded += std::ssize(pinned_destination);
  }

 private:
  std::unique_ptr<Channel> inner_;
};

class CountingBackend final : public Backend {
 public:
  explicit CountingBackend(std::unique_ptr<Backend> inner) : inner_(std::move(inner)) {}

  const Machine& machine() const override { return inner_->machine(); }
  std::string description() const override { return inner_->description(); }
  std::size_t capacity() const override { return inner_->capacity(); }
  std::byte* allocate(std::size_t bytes) override { return inner_->allocate(bytes); }
  void free(std::byte* memory, std::size_t bytes) noexcept override { inner_->free(memory, bytes); }
  bool is_idle_within(std::chrono::microseconds time) override { return inner_->is_idle_within(time); }
  void take_over() override { inner_->take_over(); }
  void hand_over() override { inner_->hand_over(); }
  void wait() override { inner_->wait(); }

  CudaVersions cuda_versions() const override { return inner_->cuda_versions(); }
  std::vector<CubinKernel> load_cubin(const std::string& cubin,
                                      std::span<const std::string> symbols) override {
    return inner_->load_cubin(cubin, symbols);
  }

  std::shared_ptr<std::byte> allocate_shared(MemoryKind kind, std::size_t bytes) override {
    ++counters.allocations;
    return inner_->allocate_shared(kind, bytes);
  }

  std::unique_ptr<Channel> open_channel(std::size_t pinned_bytes) override {
    return std::make_unique<CountingChannel>(inner_->open_channel(pinned_bytes));
  }

  std::unique_ptr<Kernel> compile(const ir::Program& program) override {
    auto kernel = inner_->compile(program);
    count_compilation(kernel->from_disk);
    return kernel;
  }

  void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) override {
    if (!grid.only_stages) ++counters.launches;
    inner_->launch(kernel, grid, arguments);
  }

  void upload(std::byte* destination, const std::byte* host_source, std::size_t bytes) override {
    inner_->upload(destination, host_source, bytes);
    if (machine().is_gpu) counters.bytes_uploaded += static_cast<std::int64_t>(bytes);
  }

  void download(std::byte* host_destination, const std::byte* source, std::size_t bytes) override {
    inner_->download(host_destination, source, bytes);
    if (machine().is_gpu) counters.bytes_downloaded += static_cast<std::int64_t>(bytes);
  }

 private:
  std::unique_ptr<Backend> inner_;
};

}  // namespace twinfold::runtime
