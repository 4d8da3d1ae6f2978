// Which processor host code is generated for.
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Host.h>

#include "codegen/codegen.hpp"
#include "codegen/module.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

std::unique_ptr<llvm::MCSubtargetInfo> describe(const std::string& cpu, const std::string& features = "") {
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      find_target(triple).createMCSubtargetInfo(triple, cpu, features));
}

/// Sorted, because they become part of the key of cached code.
std::string join(std::vector<std::string> features) {
  std::ranges::sort(features);
  return llvm::join(features, ",");
}

std::string native_features() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features.push_back((feature.getValue() ? "+" : "-") + feature.getKey().str());
  return join(features);
}

/// A model's features include many that kernels can do without and that virtual machines hide. Those are
/// turned off; only missing vector instructions are an error.
std::string features_for(const std::string& cpu) {
  if (!describe("")->isCPUStringValid(cpu)) fail<DeviceError>("cpu: LLVM knows no processor named '{}'", cpu);
  const auto model = describe(cpu);
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    const std::string name = feature.getKey().str();
    if (feature.getValue() || !model->checkFeatures("+" + name)) continue;
    if (name.starts_with("avx") || name.starts_with("sve"))
      fail<DeviceError>("cpu: code for '{}' may use {}, which this machine lacks", cpu, name);
    features.push_back("-" + name);
  }
  return join(features);
}

}  // namespace

HostTarget host_target(std::string_view cpu) {
  HostTarget target{.cpu = cpu.empty() ? llvm::sys::getHostCPUName().str() : std::string(cpu),
                    .features = "",
                    .vector_bytes = 16};
  target.features = cpu.empty() ? native_features() : features_for(target.cpu);
  const auto processor = describe(target.cpu, target.features);
  if (processor->getTargetTriple().isX86()) {
    // Without these, LLVM would call library functions for fma, rounding and float16.
    if (!processor->checkFeatures("+avx2,+fma,+f16c"))
      fail<DeviceError>("cpu: Twinfold needs AVX2, FMA and F16C, and '{}' does not have them all",
                        target.cpu);
    target.vector_bytes = processor->checkFeatures("+avx512f,+avx512bw,+avx512dq,+avx512vl") ? 64 : 32;
  }
  return target;
}

}  // namespace twinfold::codegen
