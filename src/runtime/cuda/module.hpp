// From PTX to a function that a GPU can run.
#pragma once

#include <string>

#include "runtime/cuda/context.hpp"

namespace twinfold::runtime::cuda {

/// The cubin for the context's GPU, which loads without any further compilation.
std::string assemble(const Context& context, std::string ptx);

class Module {
 public:
  Module(const Context& context, const std::string& cubin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// Valid for as long as the module, and allowed that much dynamic shared memory.
  FunctionHandle function(const char* name, int shared_bytes) const;
  /// The context must be current.
  void allow_shared_bytes(FunctionHandle function, int shared_bytes) const;

 private:
  const Context& context_;
  ModuleHandle handle_ = nullptr;
};

}  // namespace twinfold::runtime::cuda
