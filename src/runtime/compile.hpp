// The part of compiling a kernel that is the same on every device.
#pragma once

#include <functional>
#include <optional>

#include "runtime/backend.hpp"

namespace twinfold::runtime {

struct Code {
  std::string bytes;
  bool from_disk;
};

/// The code in the disk cache under `key`, or else what `generate` gives, which is stored there. Without a
/// key the cache is left out.
Code cached_code(const std::optional<std::string>& key, const std::function<std::string()>& generate);

/// Adds a hit or a compilation to `counters`.
void count_compilation(bool from_disk);

/// Loads a program's `cached_code`. `target` names everything that the code depends on, other than the
/// program and the compiler.
std::unique_ptr<Kernel> compile_cached(
    const ir::Program& program, std::string_view target, const std::function<std::string()>& generate,
    const std::function<std::unique_ptr<Kernel>(const std::string&)>& load);

}  // namespace twinfold::runtime
