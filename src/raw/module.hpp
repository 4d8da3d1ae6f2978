// The kernels of a user's CUDA source, as compiled for each device.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "raw/source.hpp"
#include "runtime/backend.hpp"

namespace twinfold::raw {

struct Parameter {
  enum class Passing : std::uint8_t { value, pointer, const_pointer };

  Passing passing = Passing::value;
  /// Of the value, or of the scalars that are pointed to. Nothing for a struct or for void.
  std::optional<DType> dtype;
  int alignment = 1;
  /// For messages: "parameter 2 (x)".
  std::string label;
};

/// An array that a kernel is given.
struct Region {
  int parameter;
  std::span<std::byte> memory;
  int element_bytes;
  bool is_written;
};

class Function {
 public:
  virtual ~Function() = default;

  /// There is a word for each parameter. A CPU has finished when this returns.
  virtual void launch(const runtime::Geometry& geometry, std::span<std::uint64_t> words,
                      std::span<const Region> regions) const = 0;

  std::string name;
  std::vector<Parameter> parameters;
};

/// Both devices take a kernel's arguments in this form.
inline std::vector<void*> addresses_of(std::span<std::uint64_t> words) {
  std::vector<void*> addresses(words.size());
  std::ranges::transform(words, addresses.begin(), [](std::uint64_t& word) { return &word; });
  return addresses;
}

using Functions = std::vector<std::shared_ptr<Function>>;

/// These give a function for each name, with no labels yet.
Functions compile_for_cpu(const Source& source, std::span<const std::string> names, bool checks);
Functions compile_for_gpu(const Source& source, std::span<const std::string> names, Device device);

class Module {
 public:
  explicit Module(Source source) : source_(std::move(source)) {}

  /// Has the name compiled along with the next that is needed.
  void announce(const std::string& name);
  std::shared_ptr<const Function> find(const std::string& name, Device device, bool checks);

 private:
  using Compiled = std::map<std::string, std::shared_ptr<const Function>>;

  void compile(std::span<const std::string> names, Device device, bool checks, Compiled& compiled) const;

  Source source_;
  std::mutex mutex_;
  std::vector<std::string> names_;
  std::map<std::pair<int, bool>, Compiled> variants_;
};

}  // namespace twinfold::raw
