#include "runtime/compile.hpp"

#include <fmt/core.h>

#include "codegen/codegen.hpp"
#include "core/blocking.hpp"
#include "core/float_mode.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime {

std::unique_ptr<Kernel> compile_cached(
    const ir::Program& program, std::string_view target, const std::function<std::string()>& generate,
    const std::function<std::unique_ptr<Kernel>(const std::string&)>& load) {
  const Blocking blocking;
  // Compilers fold constants with this thread's arithmetic.
  const DefaultFloatMode float_mode;
  // LLVM has locks of its own, which a fork must not catch held.
  const auto lock = hold(Lock::compiler);
  static const auto* const cache = new DiskCache(DiskCache::default_parent());

  const std::string key = fmt::format("{}\n{}\n{}", codegen::compiler_identity(), target, to_string(program));
  if (const auto code = cache->find(key)) {
    auto kernel = load(*code);
    kernel->from_disk = true;
    return kernel;
  }
  const std::string code = generate();
  auto kernel = load(code);
  cache->store(key, code);
  return kernel;
}

}  // namespace twinfold::runtime
