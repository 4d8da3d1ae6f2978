#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/fail.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime::cuda {
namespace {

constexpr int oldest_version = 12000;

/// The results after which, says cuda.h, the context cannot be used again: illegal addresses and
/// instructions, failed assertions, timeouts and their like.
constexpr std::array fatal_results{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};

/// It is never closed: the driver leaves threads and exit handlers behind.
void* open_library() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail<DeviceError>("no NVIDIA driver was found ({})", dlerror());
  return library;
}

std::string dotted(int version) { return std::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace

Driver::Driver() : library_(open_library()), generation_(fork_generation()) {
  get_version(&version);
  if (version < oldest_version)
    fail<DeviceError>("the NVIDIA driver is too old: it supports CUDA {}, and {} is needed", dotted(version),
                      dotted(oldest_version));
  init(0);
  device_get_count(&gpu_count);
}

void* Driver::find(const char* name) const {
  void* function = dlsym(library_, name);
  if (function == nullptr)
    fail<DeviceError>("the NVIDIA driver is too old: it lacks {}, and CUDA {} is needed", name,
                      dotted(oldest_version));
  return function;
}

bool Driver::is_lost_to_fork() const { return generation_ != fork_generation(); }

int Driver::attribute(DeviceHandle device, DeviceAttribute which) const {
  int value = 0;
  device_get_attribute(&value, which, device);
  return value;
}

int Driver::attribute(FunctionHandle function, FunctionAttribute which) const {
  int value = 0;
  function_get_attribute(&value, which, function);
  return value;
}

void Driver::report(Result result, const char* call, std::string_view details,
                    std::source_location place) const {
  const auto text = [&](const Call<Result, const char**>& get) {
    const char* found = nullptr;
    return get.unchecked(result, &found) == Result::success
               ? found
               : std::format("error {}", static_cast<int>(result));
  };
  const std::string message = std::format(
      "{} failed at {}:{}: {} ({}){}{}", call, std::filesystem::path(place.file_name()).filename().string(),
      place.line(), text(get_error_string), text(get_error_name), details.empty() ? "" : "\n", details);
  if (result == Result::out_of_memory) throw MemoryError(message);
  if (std::ranges::contains(fatal_results, static_cast<int>(result)))
    fail<DeviceError>(
        "work on the GPU has faulted, so its CUDA context is lost, with every array on it, until the process "
        "restarts; arrays on the CPU live on. To find a raw kernel's fault, launch it on the CPU with "
        "check.\n{}",
        message);
  throw DeviceError(message);
}

}  // namespace twinfold::runtime::cuda
