// A GPU made of the interpreter, so that any machine can run the GPU's schedules and check them.
//
// If TWINFOLD_TEST_PTXAS is set, each of its kernels is also compiled to PTX and assembled by `ptxas`.
#pragma once

#include <functional>
#include <string>

#include "twinfold/device.hpp"

namespace twinfold::testing {

/// Adds it after the real GPUs, on first use.
Device simulated_gpu();
/// Adds one more, which calls `on_wait` whenever it is waited for. Every stream begins with a wait.
Device add_simulated_gpu(std::function<void()> on_wait);

/// Whether `ptxas` is on the PATH.
bool has_ptxas();
/// Assembles PTX for an H100. Whatever `ptxas` objects to is a Fault.
void assemble(const std::string& ptx);

}  // namespace twinfold::testing

/// The CUDA index of `simulated_gpu()`, for ctypes.
extern "C" int twinfold_add_simulated_gpu();
