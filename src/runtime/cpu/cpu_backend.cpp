#include "runtime/cpu/cpu_backend.hpp"

#include <algorithm>

#include "codegen/codegen.hpp"
#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "runtime/compile.hpp"
#include "runtime/cpu/host_memory.hpp"
#include "runtime/cpu/thread_pool.hpp"
#include "runtime/host.hpp"
#include "runtime/settings.hpp"

namespace twinfold::runtime {
namespace {

constexpr int max_threads = 4096;

struct CpuKernel final : Kernel {
  CpuKernel(const ir::Program& program, std::string_view object)
      : code(object),
        parameters(program.parameters),
        scratch_bytes(program.group_scratch_bytes + program.local_scratch_bytes) {}

  void run(std::int64_t first, std::int64_t end, const std::uint64_t* arguments, std::byte* scratch) const {
    const DefaultFloatMode float_mode;
    const codegen::HostCode::Entry entry = code.entry();
    for (std::int64_t group = first; group < end; ++group) entry(arguments, group, scratch);
  }

  codegen::HostCode code;
  std::size_t parameters;
  std::size_t scratch_bytes;
};

void run_in_parallel(const CpuKernel& kernel, std::int64_t groups, const std::uint64_t* arguments,
                     int processors, IfBusy if_busy) {
  share_out(
      groups, processors,
      [&](Stock& stock) {
        // The caller has its scratch already, so a worker without any can leave the work to others.
        std::byte* scratch = thread_scratch(kernel.scratch_bytes);
        if (scratch == nullptr) return;
        while (const auto run = stock.take()) kernel.run(run->first, run->end, arguments, scratch);
      },
      if_busy);
}

codegen::HostTarget chosen_target() {
  const std::string name(setting("TWINFOLD_CPU"));
  try {
    return codegen::host_target(name);
  } catch (const DeviceError& error) {
    if (name.empty()) throw;
    fail<DeviceError>("TWINFOLD_CPU: {}", error.what());
  }
}

class CpuBackend final : public Backend {
 public:
  const Machine& machine() const override { return machine_; }

  std::string description() const override {
    return std::format("{} ({}, {} thread{})", host::processor_name(), target_.cpu, machine_.processors,
                       machine_.processors == 1 ? "" : "s");
  }

  std::byte* allocate(std::size_t bytes) override { return allocate_on_host(bytes); }
  void free(std::byte* memory, std::size_t bytes) noexcept override { free_on_host(memory, bytes); }

  std::unique_ptr<Kernel> compile(const ir::Program& program) override {
    return compile_cached(
        program, std::format("{} {} {}", target_.cpu, target_.features, target_.vector_bytes),
        [&] { return codegen::compile_for_host(program, target_); },
        [&](const std::string& object) { return std::make_unique<CpuKernel>(program, object); });
  }

  void launch(const Kernel& any_kernel, Grid grid, std::span<const std::uint64_t> arguments) override {
    const auto& kernel = static_cast<const CpuKernel&>(any_kernel);
    expect(arguments.size() >= kernel.parameters, "an argument for each parameter");
    std::byte* scratch = thread_scratch(kernel.scratch_bytes);
    if (scratch == nullptr) [[unlikely]]
      fail<MemoryError>("out of memory on cpu: cannot allocate {} bytes of scratch", kernel.scratch_bytes);

    if (!grid.parallel && !grid.repays_awake_threads)
      return kernel.run(0, grid.groups, arguments.data(), scratch);
    if (grid.parallel) {
      const Blocking blocking;
      run_in_parallel(kernel, grid.groups, arguments.data(), machine_.processors, IfBusy::wait);
    } else if (Clock::now() - last_end_.load(std::memory_order_relaxed) < spin_time) {
      // A short job close behind another finds the threads awake, or wakes them for the next ones.
      run_in_parallel(kernel, grid.groups, arguments.data(), machine_.processors, IfBusy::work_alone);
    } else {
      kernel.run(0, grid.groups, arguments.data(), scratch);
    }
    last_end_.store(Clock::now(), std::memory_order_relaxed);
  }

  void upload(std::byte* destination, const std::byte* host_source, std::size_t bytes) override {
    std::copy_n(host_source, bytes, destination);
  }
  void download(std::byte* host_destination, const std::byte* source, std::size_t bytes) override {
    std::copy_n(source, bytes, host_destination);
  }
  void wait() override {}

 private:
  using Clock = std::chrono::steady_clock;

  /// Of the last job that could be shared.
  std::atomic<Clock::time_point> last_end_{};
  codegen::HostTarget target_ = chosen_target();
  Machine machine_{
      .is_gpu = false,
      .vector_bytes = target_.vector_bytes,
      .processors =
          static_cast<int>(integer_setting("TWINFOLD_THREADS", 1, max_threads).value_or(host::processors())),
      .cache_bytes = host::cache_bytes(),
  };
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace twinfold::runtime
