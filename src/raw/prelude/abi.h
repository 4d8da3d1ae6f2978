// What passes between the library and a raw kernel that was compiled for the CPU. Both sides include it.
#ifndef TWINFOLD_RAW_ABI
#define TWINFOLD_RAW_ABI

namespace twinfold_raw {

enum class Wait : int { block, warp, exchange };
enum class Touch : int { read, write, atomic };

/// What the threads that met had brought.
struct Meeting {
  /// For a warp: the lanes that came, and their values.
  unsigned lanes;
  unsigned long long values[32];
  /// For a block: how many came with a value other than 0.
  int nonzero;
};

/// One host thread's share of a launch.
struct Run {
  unsigned grid[3], block[3];
  void** arguments;
  void* dynamic_shared;
  /// Kept true by the kernel's side whenever it calls back. A thread is numbered within its block, x fastest.
  long long block_number;
  int thread_number;

  const Meeting* (*wait)(Run* run, Wait kind, unsigned mask, unsigned long long value, int line);
  void (*touch)(Run* run, const volatile void* address, unsigned long bytes, Touch kind, const void* code);
  /// Does not return.
  void (*stop)(Run* run, const char* reason, int line);
};

/// Runs threads one after another, from `thread` of the block `first` to the end of the blocks before `end`, but
/// stops after one that has had to wait.
using Entry = void (*)(Run* run, long long first, long long end, int thread);

struct Exported {
  Entry entry;
  const int* codes;
};

}  // namespace twinfold_raw

#endif
