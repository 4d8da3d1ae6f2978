#include "support/simulated_gpu.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "codegen/codegen.hpp"
#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "runtime/backend.hpp"
#include "support/interpreter.hpp"

namespace twinfold::testing {
namespace {

// An H100's limits.
constexpr int most_threads = 1024;
constexpr std::int64_t most_group_scratch = 227 << 10, most_groups = (std::int64_t{1} << 31) - 1;

constexpr std::size_t memory_bytes = 1UZ << 30;
constexpr std::align_val_t memory_alignment{256};

struct Interpreted final : runtime::Kernel {
  explicit Interpreted(ir::Program from) : program(std::move(from)) {}
  ir::Program program;
};

/// Does nothing until it is waited for, so that a missing wait shows.
class LazyChannel final : public runtime::Channel {
 public:
  LazyChannel(runtime::Backend& gpu, std::size_t bytes) : gpu_(gpu), pinned_(bytes, std::byte{0xa5}) {}

  std::span<std::byte> pinned() const override { return pinned_; }
  void upload(std::byte* destination, std::span<const std::byte> source) override {
    queue_.emplace_back([=, this] { gpu_.upload(destination, source.data(), source.size()); });
  }
  void launch(const runtime::Kernel& kernel, runtime::Grid grid,
              std::span<const std::uint64_t> arguments) override {
    queue_.emplace_back([=, this, &kernel, words = std::vector(std::from_range, arguments)] {
      gpu_.launch(kernel, grid, words);
    });
  }
  void download(std::span<std::byte> destination, const std::byte* source) override {
    queue_.emplace_back([=, this] { gpu_.download(destination.data(), source, destination.size()); });
  }
  void wait() override {
    for (const auto& work : std::exchange(queue_, {})) work();
  }

 private:
  runtime::Backend& gpu_;
  mutable std::vector<std::byte> pinned_;
  std::vector<std::function<void()>> queue_;
};

class SimulatedGpu final : public runtime::Backend {
 public:
  explicit SimulatedGpu(std::function<void()> on_wait) : on_wait_(std::move(on_wait)) {}

  const Machine& machine() const override { return machine_; }
  std::string description() const override { return "simulated GPU"; }
  std::size_t capacity() const override { return memory_bytes; }

  std::byte* allocate(std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (bytes > memory_bytes - bytes_in_use_) return nullptr;
    auto* memory = static_cast<std::byte*>(operator new(bytes, memory_alignment));
    // Nothing may count on fresh memory being zero.
    std::memset(memory, 0xa5, bytes);
    allocations_[reinterpret_cast<std::uintptr_t>(memory) + bytes] = {memory, bytes};
    bytes_in_use_ += bytes;
    return memory;
  }

  void free(std::byte* memory, std::size_t bytes) noexcept override {
    const std::scoped_lock lock(mutex_);
    allocations_.erase(reinterpret_cast<std::uintptr_t>(memory) + bytes);
    bytes_in_use_ -= bytes;
    operator delete(memory, memory_alignment);
  }

  std::shared_ptr<std::byte> allocate_shared(MemoryKind, std::size_t bytes) override {
    std::byte* const memory = allocate(bytes);
    if (memory == nullptr) fail<MemoryError>("the simulated GPU is full");
    return {memory, [=, this](std::byte*) { free(memory, bytes); }};
  }

  std::unique_ptr<runtime::Kernel> compile(const ir::Program& program) override {
    if (program.group_size > most_threads || program.group_scratch_bytes > most_group_scratch)
      fail<Fault>("a group of {} threads and {} bytes is too large", program.group_size,
                  program.group_scratch_bytes);
    if (std::getenv("TWINFOLD_TEST_PTXAS") && has_ptxas()) assemble(codegen::compile_to_ptx(program, 90));
    return std::make_unique<Interpreted>(program);
  }

  void launch(const runtime::Kernel& kernel, runtime::Grid grid,
              std::span<const std::uint64_t> arguments) override {
    if (grid.groups > most_groups) fail<Fault>("a grid of {} groups is too large", grid.groups);
    const Blocking blocking;
    const std::scoped_lock lock(mutex_);
    interpret(static_cast<const Interpreted&>(kernel).program, grid.groups, arguments,
              [&](std::uint64_t address) { return find(address); });
  }

  void upload(std::byte* destination, const std::byte* host_source, std::size_t bytes) override {
    copy(destination, host_source, bytes, destination);
  }
  void download(std::byte* host_destination, const std::byte* source, std::size_t bytes) override {
    copy(host_destination, source, bytes, source);
  }
  void wait() override { on_wait_(); }
  std::unique_ptr<runtime::Channel> open_channel(std::size_t pinned_bytes) override {
    return std::make_unique<LazyChannel>(*this, pinned_bytes);
  }

 private:
  std::span<std::byte> find(std::uintptr_t address) const {
    const auto next = allocations_.upper_bound(address);
    return next != allocations_.end() && address >= next->first - next->second.size()
               ? next->second
               : std::span<std::byte>();
  }

  void copy(std::byte* destination, const std::byte* source, std::size_t bytes, const std::byte* on_device) {
    if (bytes == 0) return;
    const std::scoped_lock lock(mutex_);
    const std::span memory = find(reinterpret_cast<std::uintptr_t>(on_device));
    if (memory.empty() || on_device + bytes > std::to_address(memory.end()))
      fail<Fault>("a copy of {} bytes is out of bounds", bytes);
    std::memcpy(destination, source, bytes);
  }

  /// So few processors and so little cache that small arrays are split and streamed as large ones are.
  Machine machine_{.is_gpu = true,
                   .vector_bytes = 16,
                   .processors = 3,
                   .cache_bytes = 256 << 10,
                   .group_scratch_bytes = most_group_scratch};
  std::function<void()> on_wait_;
  std::mutex mutex_;
  /// By the address of their end.
  std::map<std::uintptr_t, std::span<std::byte>> allocations_;
  std::size_t bytes_in_use_ = 0;
};

}  // namespace

Device add_simulated_gpu(std::function<void()> on_wait) {
  return runtime::add_gpu(std::make_unique<SimulatedGpu>(std::move(on_wait)));
}

Device simulated_gpu() {
  static const Device device = add_simulated_gpu([] {});
  return device;
}

bool has_ptxas() {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command
  static const bool found = std::system("command -v ptxas >/dev/null") == 0;
  return found;
}

void assemble(const std::string& ptx) {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command
  std::FILE* input = popen("ptxas --gpu-name sm_90 --warning-as-error --output-file /dev/null -", "w");
  expect(input != nullptr, "to be able to start a process");
  std::fputs(ptx.c_str(), input);
  if (pclose(input) != 0) fail<Fault>("ptxas rejected this:\n{}", ptx);
}

}  // namespace twinfold::testing

int twinfold_add_simulated_gpu() { return twinfold::testing::simulated_gpu().gpu_index(); }
