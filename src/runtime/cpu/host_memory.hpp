// Blocks of host memory, straight from the system.
#pragma once

#include <cstddef>

namespace twinfold::runtime {

/// Aligned to 64 bytes, or null if there is no memory.
std::byte* allocate_on_host(std::size_t bytes) noexcept;
void free_on_host(std::byte* memory, std::size_t bytes) noexcept;

/// The calling thread's scratch for kernels, grown to at least `bytes`, or null if there is no memory.
/// It lasts until the thread ends or asks for more.
std::byte* thread_scratch(std::size_t bytes) noexcept;

}  // namespace twinfold::runtime
