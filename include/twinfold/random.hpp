// Random arrays. Each is a formula that fuses into the kernel that uses it, with the same bits on any device.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "twinfold/creation.hpp"

namespace twinfold::random {

struct IntegerOptions {
  DType dtype = int64;
  std::optional<Device> device{};
  /// Whether `high` itself can be drawn.
  bool endpoint = false;
};

/// Each call is one draw. Its element i, in C order, depends only on the seed, on how many draws came before,
/// and on i. Many threads may draw at once; `spawn` gives each a sequence that timing cannot change.
class Generator {
 public:
  /// All that decides what a generator does next.
  struct State {
    std::uint64_t key = 0;
    std::uint64_t draws = 0;
    std::uint64_t children = 0;
  };

  explicit Generator(const State& state) : key_(state.key), draws_(state.draws), children_(state.children) {}
  /// A copy repeats what the original goes on to draw.
  Generator(const Generator& other) : Generator(other.state()) {}
  Generator& operator=(const Generator& other);

  State state() const { return {key_, draws_, children_}; }

  /// Floats in [0, 1).
  Array random(const Shape& shape = {}, const CreationOptions& options = {});
  /// Floats in [low, high). Arrays as parameters broadcast to `shape`, and give the default shape and device.
  /// They are not waited for, so where a number would be a ValueError, an element gives NaN.
  Array uniform(const Operand& low, const Operand& high, const OptionalDims& shape = {},
                const CreationOptions& options = {});
  /// Integers in [low, high), each exactly as likely as any other.
  Array integers(Scalar low, Scalar high, const Shape& shape = {}, const IntegerOptions& options = {});
  /// Normal, with mean 0 and standard deviation 1.
  Array standard_normal(const Shape& shape = {}, const CreationOptions& options = {});
  /// Normal, with mean `loc` and standard deviation `scale`. They may be arrays, as for `uniform`.
  Array normal(const Operand& loc, const Operand& scale, const OptionalDims& shape = {},
               const CreationOptions& options = {});

  /// New generators, independent of this one, of each other and of its earlier children.
  std::vector<Generator> spawn(std::int64_t count);

 private:
  std::uint64_t key_;
  std::atomic<std::uint64_t> draws_;
  std::atomic<std::uint64_t> children_;
};

/// Without a seed, takes one from the operating system.
Generator default_rng(std::optional<std::uint64_t> seed = {});

}  // namespace twinfold::random
