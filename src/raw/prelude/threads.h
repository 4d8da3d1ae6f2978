// CUDA's keywords, vector types, threads and barriers, for a host compiler.
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <type_traits>
#include <utility>

#define __CUDACC__ 1
#define __CUDA_ARCH__ 700
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// A host thread runs one block at a time. When checking, the gaps show up overruns.
#ifdef TWINFOLD_CHECK
#define __shared__ __attribute__((aligned(65536))) thread_local
// A kernel that was inlined into its loop would go unchecked.
#define TWINFOLD_FLAT
#else
#define __shared__ thread_local
#define TWINFOLD_FLAT __attribute__((flatten))
#endif
// Under the second, Clang would still instrument atomics.
#if __has_attribute(disable_sanitizer_instrumentation)
#define TWINFOLD_UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define TWINFOLD_UNCHECKED __attribute__((no_sanitize("thread")))
#endif

// clang-format off
#define TWINFOLD_VECTORS(name, T)                                           \
  struct name##1 { T x; };                                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                        \
  struct name##3 { T x, y, z; };                                            \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                        \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }        \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
TWINFOLD_VECTORS(char, signed char) TWINFOLD_VECTORS(uchar, unsigned char)
TWINFOLD_VECTORS(short, short) TWINFOLD_VECTORS(ushort, unsigned short)
TWINFOLD_VECTORS(int, int) TWINFOLD_VECTORS(uint, unsigned)
TWINFOLD_VECTORS(long, long) TWINFOLD_VECTORS(ulong, unsigned long)
TWINFOLD_VECTORS(longlong, long long) TWINFOLD_VECTORS(ulonglong, unsigned long long)
TWINFOLD_VECTORS(float, float) TWINFOLD_VECTORS(double, double)
#undef TWINFOLD_VECTORS
// clang-format on

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 from) : dim3(from.x, from.y, from.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
  unsigned x, y, z;
};

constexpr int warpSize = 32;
static __shared__ uint3 threadIdx, blockIdx;
static __shared__ dim3 blockDim, gridDim;

namespace twinfold_raw {

static __shared__ Run* run;
static __shared__ bool has_waited;

TWINFOLD_UNCHECKED static Run* located() {
  run->block_number = (static_cast<long long>(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  run->thread_number = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  return run;
}

TWINFOLD_UNCHECKED static const Meeting& meet(Wait kind, unsigned mask, unsigned long long value, int line) {
  const uint3 own = threadIdx;
  const Meeting* meeting = run->wait(located(), kind, mask, value, line);
  threadIdx = own;
  has_waited = true;
  return *meeting;
}

TWINFOLD_UNCHECKED static int lane() { return located()->thread_number % warpSize; }
TWINFOLD_UNCHECKED static void stop(const char* reason, int line) { run->stop(located(), reason, line); }

template <class T>
TWINFOLD_UNCHECKED T shuffle(unsigned mask, T value, int source, int line) {
  static_assert(std::is_arithmetic_v<T>, "a shuffle takes a number");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  __builtin_memcpy(&value, &meet(Wait::exchange, mask, bits, line).values[source], sizeof value);
  return value;
}

/// What `extern __shared__` arrays are rewritten to refer to.
struct DynamicShared {
  template <class T>
  TWINFOLD_UNCHECKED operator T&() const {
    return *static_cast<T*>(run->dynamic_shared);
  }
};

/// With `is_small`, a global index fits an int.
template <auto kernel, bool is_small, class... Parameters>
TWINFOLD_UNCHECKED TWINFOLD_FLAT inline void walk(long long first, long long end, unsigned thread, Parameters... arguments) {
  const unsigned width = run->block[0], height = run->block[1], depth = run->block[2];
  const dim3 grid = gridDim = {run->grid[0], run->grid[1], run->grid[2]};
  blockDim = {width, height, depth};
  has_waited = false;
  uint3 block{unsigned(first % grid.x), unsigned(first / grid.x % grid.y), unsigned(first / grid.x / grid.y)};
  uint3 start{thread % width, thread / width % height, thread / width / height};
  for (; first < end; ++first, start.z = 0) {
    blockIdx = block;
    for (unsigned z = start.z; z < depth; ++z, start.y = 0) {
      for (unsigned y = start.y; y < height; ++y, start.x = 0) {
        // Counting the global index itself lets the compiler see consecutive addresses in the usual formula for it.
        const int base = is_small ? blockIdx.x * width : 0;
#pragma GCC ivdep
        for (int index = base + int(start.x); index < base + int(width); ++index) {
          threadIdx = {unsigned(index) - unsigned(base), y, z};
          kernel(arguments...);
          if (has_waited) return;
        }
      }
    }
    if (++block.x == grid.x) block = block.y + 1 == grid.y ? uint3{0, 0, block.z + 1} : uint3{0, block.y + 1, block.z};
  }
}

template <auto kernel, class... Parameters, size_t... i>
TWINFOLD_UNCHECKED void unpack(void (*)(Parameters...), std::index_sequence<i...>, long long first, long long end, int thread) {
  (run->grid[0] <= 1 << 20 ? walk<kernel, true, Parameters...> : walk<kernel, false, Parameters...>)(
      first, end, thread, *static_cast<Parameters*>(run->arguments[i])...);
}

/// A kernel may share its name with a function of the C library, such as `index`.
template <class... Parameters>
constexpr auto kernel_among(void (*overloads)(Parameters...)) { return overloads; }

template <class... Parameters>
std::index_sequence_for<Parameters...> positions_of(void (*)(Parameters...));

template <auto kernel>
TWINFOLD_UNCHECKED void entry(Run* own, long long first, long long end, int thread) {
  run = own;
  unpack<kernel>(kernel, decltype(positions_of(kernel))(), first, end, thread);
}

/// Reads all that printing will, on more stack than printing needs.
TWINFOLD_UNCHECKED __attribute__((noinline)) static int rehearse(const char* format, va_list values) {
  char room[16 << 10];
  return vsnprintf(room, sizeof room, format, values);
}

}  // namespace twinfold_raw

/// The linker sends printf here, so that a fault comes before the lock on stdout is taken.
extern "C" TWINFOLD_UNCHECKED int __wrap_printf(const char* format, ...) {
  va_list values, again;
  va_start(values, format);
  va_copy(again, values);
  const int length = twinfold_raw::rehearse(format, values) < 0 ? -1 : vprintf(format, again);
  va_end(again);
  va_end(values);
  return length;
}

// clang-format off
#define TWINFOLD_LINE int line = __builtin_LINE()
#define TWINFOLD_BARRIER(value) twinfold_raw::meet(twinfold_raw::Wait::block, 0, value, line)
inline void __syncthreads(TWINFOLD_LINE) { TWINFOLD_BARRIER(0); }
TWINFOLD_UNCHECKED inline int __syncthreads_count(int vote, TWINFOLD_LINE) { return TWINFOLD_BARRIER(vote != 0).nonzero; }
inline int __syncthreads_or(int vote, TWINFOLD_LINE) { return __syncthreads_count(vote, line) != 0; }
inline int __syncthreads_and(int vote, TWINFOLD_LINE) { return __syncthreads_count(!vote, line) == 0; }
inline void __syncwarp(unsigned mask = ~0U, TWINFOLD_LINE) { twinfold_raw::meet(twinfold_raw::Wait::warp, mask, 0, line); }

TWINFOLD_UNCHECKED inline unsigned __ballot_sync(unsigned mask, int vote, TWINFOLD_LINE) {
  const auto& meeting = twinfold_raw::meet(twinfold_raw::Wait::exchange, mask, vote != 0, line);
  unsigned votes = 0;
  for (int lane = 0; lane < warpSize; ++lane) votes |= unsigned(meeting.values[lane] & 1) << lane;
  return votes & meeting.lanes;
}
inline int __any_sync(unsigned mask, int vote, TWINFOLD_LINE) { return __ballot_sync(mask, vote, line) != 0; }
inline int __all_sync(unsigned mask, int vote, TWINFOLD_LINE) { return __ballot_sync(mask, !vote, line) == 0; }

// `first` is the first lane of this thread's section of the warp.
#define TWINFOLD_SHUFFLE(name, source)                                           \
  template <class T>                                                             \
  T name(unsigned mask, T value, int given, int width = warpSize, TWINFOLD_LINE) { \
    const int lane = twinfold_raw::lane(), first = lane & -width, by = given & 31; \
    return twinfold_raw::shuffle(mask, value, source, line);                     \
  }
TWINFOLD_SHUFFLE(__shfl_sync, first + (by & (width - 1)))
TWINFOLD_SHUFFLE(__shfl_up_sync, lane - by >= first ? lane - by : lane)
TWINFOLD_SHUFFLE(__shfl_down_sync, lane + by < first + width ? lane + by : lane)
TWINFOLD_SHUFFLE(__shfl_xor_sync, (lane ^ by) < first + width ? lane ^ by : lane)

inline void __trap(TWINFOLD_LINE) { twinfold_raw::stop("__trap() was called", line); }
#undef assert
#ifdef NDEBUG
#define assert(holds) void()
#else
#define assert(holds) ((holds) ? void() : twinfold_raw::stop("the assertion `" #holds "` failed", __LINE__))
#endif
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() {}

#ifdef TWINFOLD_CHECK
// The compiler's ThreadSanitizer instrumentation calls these, and none of its runtime is linked.
#define TWINFOLD_TOUCH(address, bytes, kind) \
  twinfold_raw::run->touch(twinfold_raw::located(), address, bytes, twinfold_raw::Touch::kind, __builtin_return_address(0))
#define TWINFOLD_HOOK extern "C" TWINFOLD_UNCHECKED void
#define TWINFOLD_HOOKS(bytes, prefix)                                                   \
  TWINFOLD_HOOK prefix##read##bytes(void* address) { TWINFOLD_TOUCH(address, bytes, read); } \
  TWINFOLD_HOOK prefix##write##bytes(void* address) { TWINFOLD_TOUCH(address, bytes, write); }
TWINFOLD_HOOKS(1, __tsan_) TWINFOLD_HOOKS(2, __tsan_) TWINFOLD_HOOKS(4, __tsan_) TWINFOLD_HOOKS(8, __tsan_) TWINFOLD_HOOKS(16, __tsan_)
TWINFOLD_HOOKS(2, __tsan_unaligned_) TWINFOLD_HOOKS(4, __tsan_unaligned_) TWINFOLD_HOOKS(8, __tsan_unaligned_) TWINFOLD_HOOKS(16, __tsan_unaligned_)
TWINFOLD_HOOK __tsan_read_range(void* address, long bytes) { TWINFOLD_TOUCH(address, bytes, read); }
TWINFOLD_HOOK __tsan_write_range(void* address, long bytes) { TWINFOLD_TOUCH(address, bytes, write); }
// Clang sends a struct's copy through these.
TWINFOLD_HOOK __tsan_memmove(void* to, const void* from, size_t bytes) {
  TWINFOLD_TOUCH(from, bytes, read); TWINFOLD_TOUCH(to, bytes, write); memmove(to, from, bytes);
}
TWINFOLD_HOOK __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__tsan_memmove")));
TWINFOLD_HOOK __tsan_memset(void* to, int value, size_t bytes) { TWINFOLD_TOUCH(to, bytes, write); memset(to, value, bytes); }
TWINFOLD_HOOK __tsan_init() {}
TWINFOLD_HOOK __tsan_func_entry(void*) {}
TWINFOLD_HOOK __tsan_func_exit(void*) {}
TWINFOLD_HOOK __tsan_atomic_thread_fence(int) {}
#else
#define TWINFOLD_TOUCH(address, bytes, kind)
#endif
// clang-format on
