// The IR's meaning, written without LLVM: the oracle for the compilers, and a checker for the schedules.
//
// It behaves as a processor unlike the host, so that relying on the host's habits shows. The NaN that it
// yields has every bit but the sign set, and what the IR leaves unspecified is junk.
#pragma once

#include <functional>
#include <span>

#include "ir/program.hpp"
#include "twinfold/error.hpp"

namespace twinfold::testing {

/// The program broke one of the IR's rules.
struct Fault : InternalError {
  using InternalError::InternalError;
};

/// The stretch of global memory that holds an address. It is empty if a kernel may not touch that address.
using FindMemory = std::function<std::span<std::byte>(std::uint64_t address)>;

/// Runs the groups, thread by thread. These are faults: an access that is out of bounds or misaligned, a
/// race, a read of scratch that was never written, an invalid division or lookup, a barrier or exchange that
/// some threads miss, and the use of a value outside its region.
void interpret(const ir::Program& program, std::int64_t groups, std::span<const std::uint64_t> arguments,
               const FindMemory& find_memory);

}  // namespace twinfold::testing
