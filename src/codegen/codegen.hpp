// From IR to machine code. All of LLVM is behind this header.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "ir/program.hpp"

namespace twinfold::codegen {

/// The processor to generate host code for.
struct HostTarget {
  std::string cpu;
  std::string features;
  int vector_bytes;
};

/// This machine's processor if `cpu` is empty, else the one of that LLVM name. A name that is unknown, or
/// whose instructions this machine lacks, is a DeviceError.
HostTarget host_target(std::string_view cpu);

/// The name of the function in a host object.
inline constexpr const char* host_entry = "twinfold_group";

/// A relocatable object, for `HostCode`.
std::string compile_for_host(const ir::Program& program, const HostTarget& target);

/// An object loaded into this process.
class HostCode {
 public:
  /// Runs one group. `scratch` is this thread's own, aligned to `ir::scratch_alignment`, with room for the
  /// program's group scratch and then its local scratch.
  using Entry = void (*)(const std::uint64_t* arguments, std::int64_t group, std::byte* scratch);

  explicit HostCode(std::string_view object);
  ~HostCode();

  Entry entry() const { return entry_; }

 private:
  struct Loaded;

  std::unique_ptr<Loaded> loaded_;
  Entry entry_ = nullptr;
};

/// The name of the kernel in the PTX. Its one parameter is the block of argument words, by value, unless
/// there are none. Its grid and block are one-dimensional, and the group's scratch is its dynamic shared
/// memory.
inline constexpr const char* ptx_entry = "twinfold_kernel";

inline constexpr int oldest_compute_capability = 50;
/// `compute_capability` is 90 for an H100. The PTX also runs on any later GPU.
std::string compile_to_ptx(const ir::Program& program, int compute_capability);

/// Changes whenever the code for a given program and target might: with LLVM, and with this library's build.
std::string_view compiler_identity();

}  // namespace twinfold::codegen
