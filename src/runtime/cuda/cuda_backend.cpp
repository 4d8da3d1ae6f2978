#include "runtime/cuda/cuda_backend.hpp"

#include <array>
#include <bit>

#include "codegen/codegen.hpp"
#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "runtime/compile.hpp"
#include "runtime/cuda/channel.hpp"
#include "runtime/cuda/order.hpp"

namespace twinfold::runtime::cuda {
namespace {

using codegen::oldest_compute_capability;

struct Installation {
  std::unique_ptr<const Driver> driver;
  /// Why there is no driver.
  std::string problem;
};

const Installation& installation() {
  static const auto* const found = []() -> Installation* {
    try {
      return new Installation{std::make_unique<Driver>(), {}};
    } catch (const Error& error) {
      return new Installation{nullptr, error.what()};
    }
  }();
  return *found;
}

int compute_capability(const Driver& driver, int index) {
  DeviceHandle device = 0;
  driver.device_get(&device, index);
  return 10 * driver.attribute(device, DeviceAttribute::compute_capability_major) +
         driver.attribute(device, DeviceAttribute::compute_capability_minor);
}

/// Work goes on the caller's stream if there is one, and otherwise on the legacy default stream.
class CudaBackend final : public Backend {
 public:
  CudaBackend(const Driver& driver, Device device)
      : driver_(driver),
        device_(device),
        context_(driver, device),
        compute_capability_(compute_capability(driver, device.gpu_index())) {
    const DeviceHandle handle = context_.device_handle();
    machine_ = {.is_gpu = true,
                .vector_bytes = 16,
                .processors = driver.attribute(handle, DeviceAttribute::multiprocessors),
                .cache_bytes = driver.attribute(handle, DeviceAttribute::l2_cache_bytes),
                .group_scratch_bytes = driver.attribute(handle, DeviceAttribute::max_shared_bytes)};
    driver.device_get_name(name_.data(), static_cast<int>(name_.size()), handle);
    driver.device_total_memory(&capacity_, handle);
  }

  const Machine& machine() const override { return machine_; }
  std::string description() const override { return name_.data(); }
  std::size_t capacity() const override { return capacity_; }

  std::byte* allocate(std::size_t bytes) override {
    const Context::Scope scope(context_);
    DevicePointer memory = 0;
    const Result result = driver_.memory_allocate.unchecked(&memory, bytes);
    if (result == Result::out_of_memory) return nullptr;
    driver_.check(result, driver_.memory_allocate.name);
    return std::bit_cast<std::byte*>(memory);
  }

  void free(std::byte* memory, std::size_t) noexcept override {
    context_.dispose(driver_.memory_free, std::bit_cast<DevicePointer>(memory));
  }

  std::unique_ptr<Kernel> compile(const ir::Program& program) override {
    return compile_cached(
        program, std::format("sm_{} driver {}", compute_capability_, driver_.version),
        [&] { return assemble(context_, codegen::compile_to_ptx(program, compute_capability_)); },
        [&](const std::string& cubin) { return std::make_unique<CudaKernel>(context_, program, cubin); });
  }

  void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) override {
    enqueue(
        [&](StreamHandle stream) { static_cast<const CudaKernel&>(kernel).launch(stream, grid, arguments); });
  }

  std::unique_ptr<Channel> open_channel(std::size_t pinned_bytes) override {
    return std::make_unique<CudaChannel>(context_, pinned_bytes);
  }

  CudaVersions cuda_versions() const override { return {compute_capability_, driver_.version / 1000}; }

  std::vector<CubinKernel> load_cubin(const std::string& cubin,
                                      std::span<const std::string> symbols) override {
    const auto module = std::make_shared<Module>(context_, cubin);
    std::vector<CubinKernel> kernels;
    for (const std::string& symbol : symbols)
      kernels.emplace_back(
          [this, function = Function(module, symbol.c_str())](const Geometry& geometry, void** arguments) {
            enqueue([&](StreamHandle stream) { function.launch(geometry, stream, arguments); });
          });
    return kernels;
  }

  std::shared_ptr<std::byte> allocate_shared(MemoryKind kind, std::size_t bytes) override {
    const Blocking blocking;
    const Context::Scope scope(context_);
    if (kind == MemoryKind::pinned) {
      const auto memory = std::make_shared<Owned<void*>>(context_, driver_.pinned_free);
      driver_.pinned_allocate(memory->receiver(), bytes);
      return {memory, static_cast<std::byte*>(memory->get())};
    }
    const auto memory = std::make_shared<Owned<DevicePointer>>(context_, driver_.memory_free);
    driver_.managed_allocate(memory->receiver(), bytes, AttachFlags::global);
    return {memory, std::bit_cast<std::byte*>(memory->get())};
  }

  void upload(std::byte* destination, const std::byte* host_source, std::size_t bytes) override {
    run_and_wait([&](StreamHandle stream) {
      driver_.start_copy_to_device(std::bit_cast<DevicePointer>(destination), host_source, bytes, stream);
    });
  }

  void download(std::byte* host_destination, const std::byte* source, std::size_t bytes) override {
    run_and_wait([&](StreamHandle stream) {
      driver_.start_copy_to_host(host_destination, std::bit_cast<DevicePointer>(source), bytes, stream);
    });
  }

  void wait() override {
    run_and_wait([](StreamHandle) {});
  }

  bool is_idle_within(std::chrono::microseconds time) override try {
    if (has_caller_stream()) return false;
    const Context::Scope scope(context_);
    order_.append(legacy_stream, [] {});
    const auto deadline = std::chrono::steady_clock::now() + time;
    Result result = Result::not_ready;
    while (result == Result::not_ready && std::chrono::steady_clock::now() < deadline)
      result = driver_.stream_query.unchecked(legacy_stream);
    return result == Result::success;
  } catch (const Error&) {
    return false;
  }

  void take_over() override {
    if (has_caller_stream()) return;
    const Blocking blocking;
    const Context::Scope scope(context_);
    driver_.context_synchronize();
  }

  void hand_over() override {
    has_caller_stream() ? enqueue([](StreamHandle) {}) : wait();
  }

 private:
  bool has_caller_stream() const { return caller_stream().device == device_; }
  StreamHandle stream() const {
    return has_caller_stream() ? static_cast<StreamHandle>(caller_stream().handle) : legacy_stream;
  }

  template <class Work>
  void enqueue(const Work& work) {
    const Context::Scope scope(context_);
    order_.append(stream(), [&] { work(stream()); });
  }

  /// A copy of pageable memory may block as it starts, so it is kept outside the order's lock.
  template <class Work>
  void run_and_wait(const Work& work) {
    const Blocking blocking;
    const Context::Scope scope(context_);
    order_.append(stream(), [] {});
    work(stream());
    driver_.stream_synchronize(stream());
  }

  const Driver& driver_;
  Device device_;
  Context context_;
  Order order_{context_};
  int compute_capability_;
  Machine machine_;
  std::array<char, 256> name_{};
  std::size_t capacity_ = 0;
};

}  // namespace

int gpu_count() { return installation().driver != nullptr ? installation().driver->gpu_count : 0; }

bool is_usable(int index) {
  const Driver& driver = *installation().driver;
  return !driver.is_lost_to_fork() && compute_capability(driver, index) >= oldest_compute_capability;
}

Device gpu_of(std::uintptr_t address) {
  const auto& [driver, problem] = installation();
  if (driver == nullptr) fail<DeviceError>("CUDA memory cannot be used: {}", problem);
  check_not_forked(*driver, Device::cuda());
  int index = 0;
  ContextHandle owner = nullptr;
  driver->pointer_get_attribute(&index, PointerAttribute::device_ordinal, address);
  driver->pointer_get_attribute(static_cast<void*>(&owner), PointerAttribute::context, address);
  // Memory from a stream-ordered pool belongs to no context.
  if (owner != nullptr && owner != Context(*driver, Device::cuda(index)).handle())
    throw DeviceError(
        "this memory belongs to a CUDA context other than the primary one, which Twinfold uses; "
        "with PyCUDA, import pycuda.autoprimaryctx in place of pycuda.autoinit");
  return Device::cuda(index);
}

std::unique_ptr<Backend> make_backend(Device device) {
  const auto& [driver, problem] = installation();
  if (driver == nullptr) fail<DeviceError>("{} cannot be used: {}", device, problem);
  if (device.gpu_index() >= driver->gpu_count)
    fail<DeviceError>("{} does not exist: the NVIDIA driver reports {} GPU{}", device, driver->gpu_count,
                      driver->gpu_count == 1 ? "" : "s");
  check_not_forked(*driver, device);
  if (const int found = compute_capability(*driver, device.gpu_index()); found < oldest_compute_capability)
    fail<DeviceError>("{} cannot be used: its compute capability is {}.{}, and {}.0 is needed", device,
                      found / 10, found % 10, oldest_compute_capability / 10);
  return std::make_unique<CudaBackend>(*driver, device);
}

}  // namespace twinfold::runtime::cuda
