// From a device's name to its backend and its pool, which start on first use.
#include <array>
#include <atomic>
#include <optional>

#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "runtime/counting_backend.hpp"
#include "runtime/cpu/cpu_backend.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/locks.hpp"
#include "runtime/pool.hpp"
#include "runtime/settings.hpp"
#include "twinfold/memory.hpp"

namespace twinfold::runtime {
namespace {

struct Started {
  Started(Device device, std::unique_ptr<Backend> inner) : backend(std::move(inner)), pool(backend, device) {}

  CountingBackend backend;
  Pool pool;
};

constexpr int max_gpus = 255;

/// The CPU, then the GPUs. None is ever destroyed, so arrays may outlive `main`.
constinit std::array<std::atomic<Started*>, 1 + max_gpus> slots{};
constinit std::atomic<bool> is_any_gpu_started = false;
/// Guarded by Lock::devices.
int added_gpus = 0;

std::size_t slot_of(Device device) { return device.is_cpu() ? 0 : 1UZ + device.gpu_index(); }

Started* find_started(Device device) {
  return slot_of(device) < slots.size() ? slots[slot_of(device)].load(std::memory_order_acquire) : nullptr;
}

Started& install(Device device, std::unique_ptr<Backend> backend) {
  expect(slot_of(device) < slots.size(), "fewer GPUs");
  auto* started = new Started(device, std::move(backend));
  slots[slot_of(device)].store(started, std::memory_order_release);
  if (!device.is_cpu()) is_any_gpu_started = true;
  return *started;
}

[[gnu::noinline]] Started& start(Device device) {
  std::optional<Blocking> blocking;
  if (!device.is_cpu()) blocking.emplace();
  const auto lock = hold(Lock::devices);
  if (Started* started = find_started(device)) return *started;
  return install(device, device.is_cpu() ? make_cpu_backend() : cuda::make_backend(device));
}

Started& started(Device device) {
  Started* found = find_started(device);
  return found != nullptr ? *found : start(device);
}

}  // namespace

Backend& backend(Device device) { return started(device).backend; }

bool has_started_gpu() { return is_any_gpu_started; }

Device add_gpu(std::unique_ptr<Backend> backend) {
  const Blocking blocking;
  const auto lock = hold(Lock::devices);
  const Device device = Device::cuda(cuda::gpu_count() + added_gpus);
  install(device, std::move(backend));
  ++added_gpus;
  return device;
}

Memory allocate(Device device, std::size_t bytes) { return started(device).pool.allocate(bytes); }

std::size_t spare_bytes(Device device) { return started(device).pool.spare_bytes(); }

void release_cached_memory() {
  for (const auto& slot : slots)
    if (Started* started = slot.load(std::memory_order_acquire)) started->pool.release_cache();
}

}  // namespace twinfold::runtime

namespace twinfold {

std::vector<Device> devices() {
  const Blocking blocking;
  const auto lock = hold(runtime::Lock::devices);
  std::vector<Device> found{cpu};
  const int real_gpus = runtime::cuda::gpu_count();
  for (int index = 0; index < real_gpus + runtime::added_gpus; ++index)
    if (index >= real_gpus || runtime::cuda::is_usable(index)) found.push_back(Device::cuda(index));
  return found;
}

Device best_device() {
  const std::vector<Device> all = devices();
  return all.size() > 1 ? all[1] : cpu;
}

Device default_device() {
  static const Device chosen = [] {
    const std::string_view name = runtime::setting("TWINFOLD_DEVICE");
    try {
      return name.empty() ? cpu : Device(name);
    } catch (const ValueError& error) {
      fail<ValueError>("TWINFOLD_DEVICE: {}", error.what());
    }
  }();
  return chosen;
}

Device detail::gpu_of(std::uintptr_t address) {
  const Blocking blocking;
  const auto lock = hold(runtime::Lock::devices);
  return runtime::cuda::gpu_of(address);
}

std::string describe(Device device) { return runtime::backend(device).description(); }

}  // namespace twinfold
