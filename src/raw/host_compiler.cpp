// Compiling a raw module with the system's C++ compiler.

#include <format>

#include "codegen/codegen.hpp"
#include "core/fail.hpp"
#include "raw/dialect.hpp"
#include "raw/host_function.hpp"
#include "raw/prelude.hpp"
#include "raw/process.hpp"
#include "runtime/settings.hpp"

namespace twinfold::raw {
namespace {

std::vector<std::string> flags_for(const Source& source, bool checks) {
  std::vector<std::string> flags{
      source.option("std") == "c++20" ? "-std=c++20" : "-std=c++17",
      source.contracts() ? "-ffp-contract=fast" : "-ffp-contract=off", "-fPIC", "-w", "-fvisibility=hidden",
      "-fno-exceptions", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing",
      // A large frame must not step over a stack's guard, and every printf must reach the prelude's.
      "-fstack-clash-protection", "-fno-builtin-printf", "-U_FORTIFY_SOURCE"};
  for (const char* flag :
       checks ? std::vector{"-O0", "-g", "-fsanitize=thread", "-DTWINFOLD_CHECK"} : std::vector{"-O3"})
    flags.emplace_back(flag);
  // NVRTC's other options mean nothing here.
  for (const auto& [name, value, as_given] : source.options())
    if ((name == "D" || name == "U" || name == "I") && !value.empty())
      flags.push_back(std::format("-{}{}", name, value));
  // NVRTC looks for a quoted header in the working directory too.
  flags.emplace_back("-iquote.");
  return flags;
}

std::string build(const std::string& compiler, const Source& source, std::span<const std::string> names,
                  bool checks) {
  std::string text = std::format(
      "#line 1 \"prelude\"\n{}{}{}{}{}#line 1 \"kernel.cu\"\n{}\n#line 1 \"get_function\"\n"
      "#pragma GCC visibility push(default)\n__shared__ int twinfold_thread_anchor;\n"
      "twinfold_raw::Exported twinfold_kernels[]{{\n",
      abi_text, threads_text, intrinsics_text, signature_text, source.preamble(),
      for_host_compiler(source.text()));
  for (const std::string& name : names)
    text += std::format(
        "{{twinfold_raw::entry<twinfold_raw::kernel_among(&{0})>,\n"
        " twinfold_raw::Signature<decltype(twinfold_raw::kernel_among(&{0}))>::Type::values}},\n",
        name);
  text += "};\n";

  const Scratchpad pad;
  for (const char* covered : {"cuda_runtime.h", "assert.h", "cassert"}) pad.write(covered, "");
  std::vector<std::string> compile = flags_for(source, checks);
  compile.insert(compile.begin(), {compiler, "-c", pad.write("kernels.cpp", text), "-o",
                                   pad.path("kernels.o"), "-I", pad.path()});
  // Linking is a step of its own, so that no sanitizer's runtime is added.
  for (const auto& command : {compile,
                              {compiler, "-shared", "-Wl,--no-undefined,--wrap=printf", pad.path("kernels.o"),
                               "-o", pad.path("kernels.so")}})
    if (const Outcome outcome = run_program(command); !outcome.succeeded)
      fail<CompileError>("RawModule: the source does not compile for the CPU:\n{}", outcome.output);
  return pad.read("kernels.so");
}

}  // namespace

Functions compile_for_cpu(const Source& source, std::span<const std::string> names, bool checks) {
  const std::string compiler(runtime::setting("TWINFOLD_CXX").empty() ? "c++"
                                                                      : runtime::setting("TWINFOLD_CXX"));
  const codegen::HostTarget target = codegen::host_target({});
  const auto library = std::make_shared<const HostLibrary>(
      source.cached_code(names,
                         std::format("{} {} {} {}", checks, target.cpu, target.features,
                                     run_program({compiler, "--version"}).output),
                         [&] { return build(compiler, source, names, checks); }));
  Functions functions;
  for (std::size_t i = 0; i < names.size(); ++i) functions.push_back(host_function(library, i, checks));
  return functions;
}

}  // namespace twinfold::raw
