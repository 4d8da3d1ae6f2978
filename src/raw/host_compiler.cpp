// Compiling a raw module with the system's C++ compiler, and launching its kernels on the CPU.
#include <fmt/ranges.h>

#include <cstring>

#include "codegen/codegen.hpp"
#include "core/fail.hpp"
#include "raw/blocks.hpp"
#include "raw/host_library.hpp"
#include "raw/process.hpp"
#include "raw/signature.hpp"
#include "runtime/compile.hpp"
#include "runtime/settings.hpp"

namespace twinfold::raw {
namespace {

/// Turns each `extern __shared__ T name[]...;` into a pointer to the dynamic shared memory, on the same
/// lines.
std::string rewrite_dynamic_shared(std::string text) {
  constexpr std::string_view keyword = "extern", space = " \t\r\n";
  for (std::size_t at = text.find(keyword); at != std::string::npos; at = text.find(keyword, at + 1)) {
    const std::size_t end = text.find_first_of(";{(\"", at), shared = text.find("__shared__", at);
    if (shared > end) continue;
    const std::size_t open = text.find('[', shared), close = text.find(']', open),
                      stop = text.find(';', shared);
    if (close > stop || stop == std::string::npos) continue;
    const std::size_t name = text.find_last_of(" \t\r\n*", text.find_last_not_of(space, open - 1)) + 1;
    text.insert(stop, " = twinfold_raw::DynamicShared()");
    text.replace(open, close + 1 - open, ")");
    text.insert(name, "(*const ");
    text.erase(shared, std::strlen("__shared__"));
    text.replace(at, keyword.size(), "thread_local");
  }
  return text;
}

std::vector<std::string> flags_for(const Source& source, bool checks) {
  std::vector<std::string> flags{"-std=c++17",          "-fPIC",           "-w",
                                 "-fvisibility=hidden", "-fno-exceptions", "-march=native",
                                 "-ffp-contract=off",   "-fno-math-errno", "-fno-trapping-math",
                                 "-fno-strict-aliasing"};
  for (const char* flag :
       checks ? std::vector{"-O0", "-g", "-fsanitize=thread", "-DTWINFOLD_CHECK"} : std::vector{"-O3"})
    flags.emplace_back(flag);
  // NVRTC's other options mean nothing here.
  for (const std::string& option : source.options) {
    if (option.size() > 2 &&
        (option.starts_with("-D") || option.starts_with("-U") || option.starts_with("-I")))
      flags.push_back(option);
    if (option.ends_with("-std=c++20")) flags.emplace_back("-std=c++20");
    if (option.ends_with("-fmad=true") || option.ends_with("-use_fast_math"))
      flags.emplace_back("-ffp-contract=fast");
  }
  return flags;
}

std::string build(const std::string& compiler, const Source& source, std::span<const std::string> names,
                  bool checks) {
  std::string text = fmt::format(
      "#line 1 \"prelude\"\n{}{}{}{}#line 1 \"kernel.cu\"\n{}\n#line 1 \"get_function\"\n"
      "#pragma GCC visibility push(default)\n__shared__ int twinfold_thread_anchor;\n"
      "twinfold_raw::Exported twinfold_kernels[]{{\n",
      abi_text, threads_text, intrinsics_text, signature_text, rewrite_dynamic_shared(source.text));
  for (const std::string& name : names)
    text += fmt::format(
        "{{twinfold_raw::entry<&{0}>, twinfold_raw::Signature<decltype(&{0})>::Type::values}},\n", name);
  text += "};\n";

  const Scratchpad pad;
  for (const char* covered : {"cuda_runtime.h", "assert.h", "cassert"}) pad.write(covered, "");
  std::vector<std::string> compile = flags_for(source, checks);
  compile.insert(compile.begin(), {compiler, "-c", pad.write("kernels.cpp", text), "-o",
                                   pad.path("kernels.o"), "-I", pad.path()});
  // Linking is a step of its own, so that no sanitizer's runtime is added.
  for (const auto& command :
       {compile,
        {compiler, "-shared", "-Wl,--no-undefined", pad.path("kernels.o"), "-o", pad.path("kernels.so")}})
    if (const Outcome outcome = run_program(command); !outcome.succeeded)
      fail<CompileError>("RawModule: the source does not compile for the CPU:\n{}", outcome.output);
  return pad.read("kernels.so");
}

/// Copies of the arguments' memory with room around each, so that an overrun of one cannot land in another.
class SpacedCopies {
 public:
  SpacedCopies(std::span<const Region> regions, std::span<std::uint64_t> words) : regions_(regions) {
    for (const Region& region : regions) {
      const auto twin = std::ranges::find(regions, region.memory.data(),
                                          [](const Region& each) { return each.memory.data(); });
      if (&*twin != &region && twin->memory.size() == region.memory.size()) {
        copies_.push_back(copies_[twin - regions.begin()]);
      } else {
        blocks_.push_back(std::make_unique_for_overwrite<std::byte[]>(region.memory.size() + 2 * margin));
        copies_.emplace_back(blocks_.back().get() + margin, region.memory.size());
        std::ranges::copy(region.memory, copies_.back().begin());
      }
      words[region.parameter] = reinterpret_cast<std::uintptr_t>(copies_.back().data());
    }
  }

  std::span<std::byte> operator[](std::size_t index) const { return copies_[index]; }

  void write_back() const {
    for (std::size_t i = 0; i < regions_.size(); ++i)
      if (regions_[i].is_written) std::ranges::copy(copies_[i], regions_[i].memory.begin());
  }

 private:
  static constexpr std::size_t margin = 64 << 20;

  std::span<const Region> regions_;
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::vector<std::span<std::byte>> copies_;
};

class HostFunction final : public Function {
 public:
  HostFunction(std::shared_ptr<const HostLibrary> library, std::size_t index, bool checks)
      : library_(std::move(library)), entry_(library_->kernel(index).entry), checks_(checks) {
    for (const int* code = library_->kernel(index).codes; *code != 0; ++code)
      parameters.push_back(decode_parameter(*code));
  }

  void launch(const runtime::Geometry& geometry, std::span<std::uint64_t> words,
              std::span<const Region> regions) const override {
    std::vector<void*> arguments;
    for (std::uint64_t& word : words) arguments.push_back(&word);
    try {
      if (!checks_) return run_blocks(entry_, geometry, arguments.data(), nullptr);
      const SpacedCopies copies(regions, words);
      Checker checker(geometry, [&](const void* code) { return library_->locate(code); });
      for (std::size_t i = 0; i < regions.size(); ++i)
        checker.add_global(parameters[regions[i].parameter].label, copies[i], regions[i].element_bytes);
      library_->add_variables(checker);
      run_blocks(entry_, geometry, arguments.data(), &checker);
      copies.write_back();
    } catch (const KernelError& error) {
      fail<KernelError>("{}: {}", name, error.what());
    }
  }

 private:
  std::shared_ptr<const HostLibrary> library_;
  twinfold_raw::Entry entry_;
  bool checks_;
};

}  // namespace

Functions compile_for_cpu(const Source& source, std::span<const std::string> names, bool checks) {
  const std::string compiler(runtime::setting("TWINFOLD_CXX").empty() ? "c++"
                                                                      : runtime::setting("TWINFOLD_CXX"));
  std::optional<std::string> key = source.key(names);
  if (key) {
    const codegen::HostTarget target = codegen::host_target({});
    *key += fmt::format("\n{} {} {} {}", checks, target.cpu, target.features,
                        run_program({compiler, "--version"}).output);
  }
  const auto library = std::make_shared<const HostLibrary>(
      runtime::cached_code(key, [&] { return build(compiler, source, names, checks); }));
  Functions functions;
  for (std::size_t i = 0; i < names.size(); ++i)
    functions.push_back(std::make_shared<HostFunction>(library, i, checks));
  return functions;
}

}  // namespace twinfold::raw
