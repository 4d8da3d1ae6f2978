#include "raw/nvrtc.hpp"

#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "core/at_exit.hpp"
#include "core/fail.hpp"
#include "runtime/settings.hpp"

namespace twinfold::raw::nvrtc {
namespace {

namespace fs = std::filesystem;
using Program = struct OpaqueProgram*;

/// NVRTC has no standard headers, and knows without them most of what kernels include them for.
constexpr std::array header_names{"stdint.h", "cstdint",  "math.h",  "cmath",         "stdio.h",
                                  "cstdio",   "assert.h", "cassert", "cuda_runtime.h"};
constexpr const char* header_text = R"(
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; typedef unsigned long uint64_t;
)";

void* open_library(int driver_major) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(open_library), &self);
  const fs::path packages = fs::path(self.dli_fname).parent_path().parent_path();
  const std::array<fs::path, 6> folders{"",
                                        packages / "nvidia/cu13/lib",
                                        packages / "nvidia/cuda_nvrtc/lib",
                                        fs::path(runtime::setting("CONDA_PREFIX")) / "lib",
                                        fs::path(runtime::setting("CUDA_HOME")) / "lib64",
                                        "/usr/local/cuda/lib64"};
  for (int major = driver_major; major >= 12; --major) {
    for (const fs::path& folder : folders) {
      if (!folder.empty() && folder.is_relative()) continue;
      void* const library =
          dlopen((folder / std::format("libnvrtc.so.{}", major)).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (library == nullptr) continue;
      // NVRTC opens this by its bare name.
      std::error_code ignored;
      for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored))
        if (file.path().filename().string().starts_with(std::format("libnvrtc-builtins.so.{}.", major)))
          dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
      return library;
    }
  }
  fail<DeviceError>(
      "raw kernels on a GPU need NVRTC 12 to {}, and none was found; install the CUDA toolkit, or NVIDIA's "
      "nvrtc package from pip or conda",
      driver_major);
}

void* find(int driver_major, const char* name) {
  static void* const library = open_library(driver_major);
  return dlsym(library, name);
}

/// Gives the status of one of NVRTC's functions.
template <class... Arguments>
int call(int driver_major, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(find(driver_major, name))(arguments...);
}

}  // namespace

std::string version(int driver_major) {
  int major = 0, minor = 0;
  call(driver_major, "nvrtcVersion", &major, &minor);
  return std::format("{}.{}", major, minor);
}

Output compile(int driver_major, const std::string& source, std::span<const std::string> expressions,
               std::span<const std::string> options) {
  const auto must = [&](const char* name, auto... arguments) {
    if (const int status = call(driver_major, name, arguments...); status != 0)
      fail<CompileError>("RawModule: {} failed with status {}", name, status);
  };
  std::array<const char*, header_names.size()> header_texts{};
  header_texts.fill(header_text);
  Program program = nullptr;
  must("nvrtcCreateProgram", &program, source.c_str(), "kernel.cu", static_cast<int>(header_names.size()),
       header_texts.data(), header_names.data());
  const AtExit destroy([&] { call(driver_major, "nvrtcDestroyProgram", &program); });
  const auto fetch = [&](const char* get_size, const char* get) {
    std::size_t size = 0;
    must(get_size, program, &size);
    std::string text(size, '\0');
    if (size > 0) must(get, program, text.data());
    return text;
  };

  for (const std::string& expression : expressions)
    must("nvrtcAddNameExpression", program, expression.c_str());
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  if (call(driver_major, "nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data()) != 0)
    fail<CompileError>("RawModule: the source does not compile for the GPU:\n{}",
                       fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog").c_str());

  Output output{fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN"), {}};
  if (output.code.empty()) output.code = fetch("nvrtcGetPTXSize", "nvrtcGetPTX");
  if (output.code[0] == '\0')
    fail<CompileError>(
        "RawModule: with these options NVRTC makes neither a cubin nor PTX; leave out -dlto and -optix-ir");
  for (const std::string& expression : expressions) {
    const char* symbol = nullptr;
    must("nvrtcGetLoweredName", program, expression.c_str(), &symbol);
    output.symbols.emplace_back(symbol);
  }
  return output;
}

}  // namespace twinfold::raw::nvrtc
