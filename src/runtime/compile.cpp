#include "runtime/compile.hpp"

#include <format>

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

Code cached_code(const std::optional<std::string>& key, const std::function<std::string()>& generate) {
  if (!key) return {generate(), false};
  const std::string whole_key = std::format("{}\n{}", codegen::compiler_identity(), *key);
  if (auto found = disk_cache().find(whole_key)) return {std::move(*found), true};
  std::string bytes = generate();
  disk_cache().store(whole_key, bytes);
  return {std::move(bytes), false};
}

void count_compilation(bool from_disk) { ++(from_disk ? counters.disk_hits : counters.compiles); }

std::unique_ptr<Kernel> compile_cached(
    const ir::Program& program, std::string_view target, const std::function<std::string()>& generate,
    const std::function<std::unique_ptr<Kernel>(const std::string&)>& load) {
  const Blocking blocking;
  // Compilers fold constants with this thread's arithmetic.
  const DefaultFloatMode float_mode;
  // LLVM has locks of its own, which a fork must not catch held.
  const auto lock = hold(Lock::compiler);

  const Code code = cached_code(std::format("{}\n{}", target, to_string(program)), generate);
  auto kernel = load(code.bytes);
  kernel->from_disk = code.from_disk;
  return kernel;
}

}  // namespace twinfold::runtime
