#include "runtime/compile.hpp"

#include <fmt/core.h>

#include "codegen/codegen.hpp"
#include "core/blocking.hpp"
#include "core/float_mode.hpp"
#include "runtime/counters.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

const DiskCache& disk_cache() {
  static const auto* const cache = new DiskCache(DiskCache::default_parent());
  return *cache;
}

}  // namespace

std::string cached_code(const std::optional<std::string>& key, const std::function<std::string()>& generate) {
  const std::string whole_key = fmt::format("{}\n{}", codegen::compiler_identity(), key.value_or(""));
  if (auto code = key ? disk_cache().find(whole_key) : std::nullopt) {
    ++counters.disk_hits;
    return *code;
  }
  std::string code = generate();
  ++counters.compiles;
  if (key) disk_cache().store(whole_key, code);
  return code;
}

std::unique_ptr<Kernel> compile_cached(
    const ir::Program& program, std::string_view target, const std::function<std::string()>& generate,
    const std::function<std::unique_ptr<Kernel>(const std::string&)>& load) {
  const Blocking blocking;
  // Compilers fold constants with this thread's arithmetic.
  const DefaultFloatMode float_mode;
  // LLVM has locks of its own, which a fork must not catch held.
  const auto lock = hold(Lock::compiler);

  const std::string key = fmt::format("{}\n{}\n{}", codegen::compiler_identity(), target, to_string(program));
  if (const auto code = disk_cache().find(key)) {
    auto kernel = load(*code);
    kernel->from_disk = true;
    return kernel;
  }
  const std::string code = generate();
  auto kernel = load(code);
  disk_cache().store(key, code);
  return kernel;
}

}  // namespace twinfold::runtime
