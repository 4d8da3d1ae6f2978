// Running a raw kernel's blocks on the CPU.
//
// Threads run as a plain loop on one fiber. A thread that has to wait keeps that fiber, and the loop goes on
// in a new one. So a kernel without barriers pays nothing for them.
#pragma once

#include "raw/prelude/abi.h"
#include "runtime/backend.hpp"

namespace twinfold::raw {

class Checker;

/// A thread's coordinates and its block's, for messages.
std::string describe_thread(const runtime::Geometry& geometry, std::int64_t block, int thread);

/// With a checker, the blocks run in turn on this thread. A kernel that goes wrong is a KernelError.
void run_blocks(twinfold_raw::Entry entry, const runtime::Geometry& geometry, void** arguments,
                Checker* checker);

}  // namespace twinfold::raw
