// All the runtime's locks, in one place so that `fork` can wait for them: a child must inherit neither a
// held lock nor half-changed state.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>

namespace twinfold::runtime {

/// None is taken while another is held. A `Blocking` scope must not end while one is held, since the thread
/// that forks may own the lock that the scope's end waits for.
enum class Lock : std::uint8_t { devices, compiler, threads, background, streams, kernels, memory, count };

namespace detail {

struct alignas(64) PaddedMutex : std::mutex {};
inline constinit std::array<PaddedMutex, static_cast<std::size_t>(Lock::count)> mutexes;

}  // namespace detail

[[nodiscard]] inline std::lock_guard<std::mutex> hold(Lock lock) {
  return std::lock_guard<std::mutex>(detail::mutexes[static_cast<std::size_t>(lock)]);
}

/// One more in a forked child than in its parent. Threads and GPU contexts last only while it is unchanged.
int fork_generation();

}  // namespace twinfold::runtime
