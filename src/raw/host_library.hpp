// A raw module's machine code for the CPU, loaded into this process.
#pragma once

#include <string>

#include "raw/checker.hpp"

namespace twinfold::raw {

class HostLibrary {
 public:
  /// `image` is a shared object that exports `twinfold_kernels`.
  explicit HostLibrary(std::string image);
  HostLibrary(const HostLibrary&) = delete;
  HostLibrary& operator=(const HostLibrary&) = delete;
  ~HostLibrary();

  const twinfold_raw::Exported& kernel(std::size_t index) const;

  /// Tells a checker of the module's own variables, the shared ones as this thread has them.
  void add_variables(Checker& checker) const;
  /// "line 7", for an address to which a call in the code returns.
  std::string locate(const void* code) const;

 private:
  std::string image_;
  void* handle_;
  const std::byte* base_;
};

}  // namespace twinfold::raw
