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

[[nodiscard]] inline std::unique_lock<std::mutex> try_to_hold(Lock lock) {
  return {detail::mutexes[static_cast<std::size_t>(lock)], std::try_to_lock};
}

/// One more in a forked child than in its parent. Threads and GPU contexts last only while it is unchanged.
int fork_generation();

/// The one `T`, which owns threads and so is made anew in a forked child. It is never destroyed, since its
/// threads sleep on it until the process ends. The caller holds a lock that guards it.
template <class T>
T& one_per_process() {
  static T* current = nullptr;
  static int generation = -1;
  if (generation != fork_generation()) current = new T;
  generation = fork_generation();
  return *current;
}

}  // namespace twinfold::runtime
