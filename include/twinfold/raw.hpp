// Hand-written CUDA kernels, which run on a GPU or, from the same source, on the CPU. See
// docs/raw-kernels.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "twinfold/array.hpp"
#include "twinfold/future.hpp"

namespace twinfold {

namespace raw {
class Module;
}

/// An array or a number.
class RawArgument {
 public:
  /// What the kernel does with an array. By default it reads a `const` pointer, and reads and writes any
  /// other.
  enum class Direction : std::uint8_t { by_signature, in, out, in_out };

  template <std::convertible_to<Operand> T>
  RawArgument(const T& from, Direction use = Direction::by_signature) : direction_(use) {
    const Operand operand(from);
    if (operand.array() != nullptr) array_ = *operand.array();
    number_ = operand.scalar();
  }

  Operand value() const { return array_ ? Operand(*array_) : Operand(number_); }
  Direction direction() const { return direction_; }

 private:
  std::optional<Array> array_;
  Scalar number_ = false;
  Direction direction_;
};

// NOLINTBEGIN(readability-identifier-naming): PyCUDA's names
inline RawArgument In(const Array& x) { return {x, RawArgument::Direction::in}; }
inline RawArgument Out(const Array& x) { return {x, RawArgument::Direction::out}; }
inline RawArgument InOut(const Array& x) { return {x, RawArgument::Direction::in_out}; }
// NOLINTEND(readability-identifier-naming)

struct LaunchOptions {
  /// One to three sizes each, x first.
  Dims grid = 1;
  Dims block = 1;
  /// Bytes of dynamic shared memory.
  std::int64_t shared = 0;
  /// By default the GPU of an argument, else the CPU.
  std::optional<Device> device{};
  /// On the CPU, throws a KernelError for an access out of bounds or a data race, and then writes nothing.
  bool check = false;
};

class RawFunction {
 public:
  /// Runs in order with recorded work. Host arrays travel to a GPU and back by themselves.
  void operator()(const std::vector<RawArgument>& arguments, const LaunchOptions& options) const;
  /// The same in the background. A bad argument is still thrown here.
  Future<void> submit(const std::vector<RawArgument>& arguments, const LaunchOptions& options) const;
  /// `on_done` is called as by `FusedCall::submit`.
  void submit(const std::vector<RawArgument>& arguments, const LaunchOptions& options,
              const std::function<void(std::exception_ptr)>& on_done) const;

 private:
  friend class RawModule;
  RawFunction(std::shared_ptr<raw::Module> module, std::string name)
      : module_(std::move(module)), name_(std::move(name)) {}

  std::shared_ptr<raw::Module> module_;
  std::string name_;
};

/// It is compiled for a device at the first launch there, with all the functions that have been asked for.
class RawModule {
 public:
  /// `options` are NVRTC's, one to a string.
  explicit RawModule(std::string source, std::vector<std::string> options = {});

  /// `name` is as the source would write it: "scale", or "physics::step<float, 3>".
  RawFunction get_function(std::string name) const;

 private:
  std::shared_ptr<raw::Module> module_;
};

}  // namespace twinfold
