// From PTX to a function that a GPU can run.
#pragma once

#include <string>

#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"

namespace twinfold::runtime::cuda {

/// The cubin for the context's GPU, which loads without any further compilation.
std::string assemble(const Context& context, std::string ptx);

/// Loaded code.
class Module {
 public:
  /// `code` is a cubin or PTX.
  Module(const Context& context, const std::string& code);

  const Context& context() const { return context_; }
  ModuleHandle handle() const { return handle_.get(); }

 private:
  const Context& context_;
  Owned<ModuleHandle> handle_;
};

/// One of a module's kernels.
class Function {
 public:
  Function(std::shared_ptr<const Module> module, const char* name);

  /// Sizes that the function cannot have on its GPU are a ValueError. The context must be current.
  void launch(const Geometry& geometry, StreamHandle stream, void** arguments) const;

 private:
  std::shared_ptr<const Module> module_;
  FunctionHandle handle_ = nullptr;
  int most_threads_, static_shared_bytes_, most_dynamic_shared_bytes_;
  /// What the driver allows unasked: 48 KiB less the static bytes.
  int default_dynamic_shared_bytes_;
};

}  // namespace twinfold::runtime::cuda
