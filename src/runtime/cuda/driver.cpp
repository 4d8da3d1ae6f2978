#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "core/fail.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime::cuda {
namespace {

constexpr int oldest_version = 12000;

/// It is never closed: the driver leaves threads and exit handlers behind.
void* open_library() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail<DeviceError>("no NVIDIA driver was found ({})", dlerror());
  return library;
}

std::string dotted(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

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

void Driver::report(Result result, const char* call, std::string_view details,
                    std::source_location place) const {
  const auto text = [&](const Call<Result, const char**>& get) {
    const char* found = nullptr;
    return get.unchecked(result, &found) == Result::success
               ? found
               : fmt::format("error {}", static_cast<int>(result));
  };
  const std::string message = fmt::format(
      "{} failed at {}:{}: {} ({}){}{}", call, std::filesystem::path(place.file_name()).filename().string(),
      place.line(), text(get_error_string), text(get_error_name), details.empty() ? "" : "\n", details);
  if (result == Result::out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

}  // namespace twinfold::runtime::cuda
