// Compiling a raw module with NVRTC, and launching its kernels on a GPU.

#include <format>
#include <ranges>

#include "core/fail.hpp"
#include "raw/nvrtc.hpp"
#include "raw/prelude.hpp"
#include "raw/signature.hpp"

namespace twinfold::raw {
namespace {

/// Two symbols for each name, a line each: the kernel's and its probe's. Then the code.
std::string build(const Source& source, std::span<const std::string> names, runtime::CudaVersions versions) {
  std::vector<std::string> options, expressions;
  for (const Option& option : source.options()) options.push_back(option.as_given);
  if (!source.option("arch")) options.push_back(std::format("-arch=sm_{}", versions.compute_capability));
  if (!source.option("std")) options.emplace_back("-std=c++17");
  if (!source.option("fmad") && !source.contracts()) options.emplace_back("--fmad=false");
  for (const std::string& name : names) {
    expressions.push_back(name);
    expressions.push_back(
        std::format("twinfold_raw::probe<twinfold_raw::Signature<decltype(&{})>::Type>", name));
  }
  const nvrtc::Output output =
      nvrtc::compile(versions.driver_major,
                     std::format("#include <stdint.h>\n{}{}#line 1 \"kernel.cu\"\n{}\n", signature_text,
                                 source.preamble(), source.text()),
                     expressions, options);
  return std::format("{:s}\n{}", output.symbols | std::views::join_with('\n'), output.code);
}

class GpuFunction final : public Function {
 public:
  /// In `probe`, each number stands between "Li" and "E".
  GpuFunction(runtime::CubinKernel kernel, const std::string& probe) : kernel_(std::move(kernel)) {
    for (std::size_t at = probe.find("Li"); at != std::string::npos; at = probe.find("Li", at + 1))
      parameters.push_back(decode_parameter(std::stoi(probe.substr(at + 2))));
  }

  void launch(const runtime::Geometry& geometry, std::span<std::uint64_t> words,
              std::span<const Region>) const override {
    try {
      kernel_(geometry, addresses_of(words).data());
    } catch (const ValueError& error) {
      fail<ValueError>("{}: {}", name, error.what());
    }
  }

 private:
  runtime::CubinKernel kernel_;
};

}  // namespace

Functions compile_for_gpu(const Source& source, std::span<const std::string> names, Device device) {
  runtime::Backend& backend = runtime::backend(device);
  const runtime::CudaVersions versions = backend.cuda_versions();
  const std::string code = source.cached_code(
      names,
      std::format("sm_{} NVRTC {}", versions.compute_capability, nvrtc::version(versions.driver_major)),
      [&] { return build(source, names, versions); });

  std::vector<std::string> symbols, probes;
  std::size_t start = 0;
  for (std::size_t line = 0; line < 2 * names.size(); ++line) {
    const std::size_t end = code.find('\n', start);
    (line % 2 == 0 ? symbols : probes).push_back(code.substr(start, end - start));
    start = end + 1;
  }
  Functions functions;
  for (runtime::CubinKernel& kernel : backend.load_cubin(code.substr(start), symbols))
    functions.push_back(std::make_shared<GpuFunction>(std::move(kernel), probes[functions.size()]));
  return functions;
}

}  // namespace twinfold::raw
