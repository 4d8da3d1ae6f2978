// The interface behind which every device sits.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/machine.hpp"
#include "ir/program.hpp"
#include "twinfold/device.hpp"

namespace twinfold::runtime {

/// A program in a form that its backend can run.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Whether its code was read from the disk cache, not generated.
  bool from_disk = false;
};

struct Grid {
  std::int64_t groups = 1;
  /// A CPU shares the groups among its threads only if this is set; otherwise the calling thread runs them.
  bool parallel = false;
  /// Or else if this is, and they have just been at work.
  bool repays_awake_threads = false;
  /// It packs or unpacks a chunk for a GPU, which counts as part of a copy and not as a launch.
  bool only_stages = false;
};

/// A CUDA launch's sizes, x first.
struct Geometry {
  static constexpr int most_threads = 1024;
  /// An H100's limit. Other GPUs refuse sooner.
  static constexpr unsigned most_shared_bytes = 227 << 10;

  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;

  std::int64_t blocks() const { return std::int64_t{grid[0]} * grid[1] * grid[2]; }
  int threads() const { return static_cast<int>(block[0] * block[1] * block[2]); }
};

/// Launches a kernel that Twinfold did not generate, given a pointer to each argument.
using CubinKernel = std::function<void(const Geometry&, void** arguments)>;

struct CudaVersions {
  /// 90 for 9.0.
  int compute_capability;
  int driver_major;
};

/// A line of work on a GPU that runs beside the backend's own and other channels', with a pinned buffer that
/// the GPU can copy to and from while the host does something else. Only `wait` blocks. For one thread at a
/// time.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual std::span<std::byte> pinned() const = 0;
  virtual void upload(std::byte* destination, std::span<const std::byte> pinned_source) = 0;
  virtual void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) = 0;
  virtual void download(std::span<std::byte> pinned_destination, const std::byte* source) = 0;
  virtual void wait() = 0;
};

/// Work on one backend takes effect in the order of the calls, whichever threads make them. All functions are
/// thread-safe, and those that may take long do so inside a `Blocking` scope.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Machine& machine() const = 0;
  virtual std::string description() const = 0;
  /// The most memory that may be allocated at once. By default, all that the host can give this process.
  virtual std::size_t capacity() const;

  /// Memory straight from the system, aligned to at least 64 bytes, or null if there is none.
  /// Everything but the pool calls `runtime::allocate` instead.
  virtual std::byte* allocate(std::size_t bytes) = 0;
  /// Work that has been started may still be using the memory.
  virtual void free(std::byte* memory, std::size_t bytes) noexcept = 0;

  virtual std::unique_ptr<Kernel> compile(const ir::Program& program) = 0;
  /// A CPU has finished when this returns; a GPU may not have started.
  virtual void launch(const Kernel& kernel, Grid grid, std::span<const std::uint64_t> arguments) = 0;

  /// Both are done with the host's memory when they return.
  virtual void upload(std::byte* destination, const std::byte* host_source, std::size_t bytes) = 0;
  virtual void download(std::byte* host_destination, const std::byte* source, std::size_t bytes) = 0;
  virtual void wait() = 0;
  /// Watches for the end of the work so far. A failure is left for `wait` to report.
  virtual bool is_idle_within(std::chrono::microseconds /*time*/) { return false; }

  /// Only a GPU has channels.
  virtual std::unique_ptr<Channel> open_channel(std::size_t pinned_bytes);
  /// Managed or pinned memory, which only a GPU has. It is not pooled.
  virtual std::shared_ptr<std::byte> allocate_shared(MemoryKind kind, std::size_t bytes);

  /// These are only for a real GPU.
  virtual CudaVersions cuda_versions() const;
  virtual std::vector<CubinKernel> load_cubin(const std::string& cubin, std::span<const std::string> symbols);

  // Taking turns with others at memory that both use. Each waits, unless this thread has a `CallerStream`.

  /// Puts the work that follows after what others have queued.
  virtual void take_over() {}
  /// Puts what others queue next after the work so far.
  virtual void hand_over() { wait(); }
};

/// The stream on which a thread wants its work for one GPU.
struct CallerStream {
  Device device;
  void* handle = nullptr;
};
CallerStream& caller_stream();

/// Whether any GPU has been started.
bool has_started_gpu();

/// Starts the device on first use. One that cannot be used is a DeviceError that says why.
/// Calls made through this reference are added to `counters`, so no backend counts for itself.
Backend& backend(Device device);

/// Adds a GPU after the real ones, and gives its name. The tests simulate a GPU this way.
Device add_gpu(std::unique_ptr<Backend> backend);

}  // namespace twinfold::runtime
