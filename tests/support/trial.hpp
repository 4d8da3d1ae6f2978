// A small kernel under test, with one buffer that holds its inputs and its labelled results.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "codegen/codegen.hpp"
#include "core/bits.hpp"
#include "core/fail.hpp"
#include "ir/builder.hpp"
#include "support/interpreter.hpp"

namespace twinfold::testing {

/// Aligned for any vector.
struct alignas(64) Line {
  std::array<std::byte, 64> bytes{};
};
using Memory = std::vector<Line>;

/// The plainest `bits` for an input: element i is i.
inline std::uint64_t position(std::size_t i) { return i; }

/// Every thread of every group has its own values in each input, and its own place in each result.
class Trial {
 public:
  explicit Trial(int groups = 1, int group_size = 1)
      : builder(group_size), groups_(groups), threads_(std::int64_t{groups} * group_size) {
    base_ = builder.parameter(int64);
    thread = builder.group_index() * group_size + convert(builder.thread_index(), int64);
  }

  /// The address of this thread's `type.lanes` elements, in new memory where element i has `bits(i)`.
  ir::Value place(ir::Type type, const std::function<std::uint64_t(std::size_t)>& bits,
                  const std::string& label = "input") {
    const std::size_t size = itemsize(type.dtype), count = threads_ * type.lanes,
                      start = memory_.size() * sizeof(Line);
    memory_.resize(memory_.size() + ceil_div(static_cast<std::int64_t>(count * size), sizeof(Line)));
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t word = bits(i);
      std::memcpy(std::as_writable_bytes(std::span(memory_)).data() + start + i * size, &word, size);
    }
    places_[start] = {label, type.dtype};
    return base_ + start + thread * (type.lanes * size);
  }

  /// The greatest that every thread's place has.
  static int alignment(ir::Type type) {
    return std::min(64, 1 << std::countr_zero(static_cast<unsigned>(type.lanes * itemsize(type.dtype))));
  }

  ir::Value input(ir::Type type, const std::function<std::uint64_t(std::size_t)>& bits) {
    if (type.dtype == bool_) return input({uint8, type.lanes}, bits) != 0;
    return builder.load(type, {place(type, bits), alignment(type)});
  }

  void record(const std::string& label, ir::Value value) {
    if (value.dtype() == bool_) value = convert(value, uint8);
    builder.store(value, {place(
                              value.type(), [](std::size_t) { return 0xeeeeeeeeeeeeeeee; }, label),
                          alignment(value.type())});
  }

  const ir::Program& program() {
    if (program_.instructions.empty()) program_ = std::move(builder).finish();
    return program_;
  }
  int groups() const { return groups_; }
  /// As it is before the kernel runs. Its address is the kernel's first argument.
  const Memory& memory() const { return memory_; }

  std::vector<std::uint64_t> arguments(const void* memory) const {
    std::vector<std::uint64_t> words{reinterpret_cast<std::uintptr_t>(memory)};
    words.append_range(further_arguments);
    return words;
  }

  Memory interpret() {
    Memory memory = memory_;
    testing::interpret(program(), groups_, arguments(memory.data()),
                       [&](std::uint64_t) { return std::as_writable_bytes(std::span(memory)); });
    return memory;
  }

  /// Compiled for the processor of that LLVM name, or for this one.
  Memory run_on_host(std::string_view processor = {}) {
    const codegen::HostCode code(codegen::compile_for_host(program(), codegen::host_target(processor)));
    Memory memory = memory_,
           scratch((program_.group_scratch_bytes + program_.local_scratch_bytes) / sizeof(Line));
    for (int group = 0; group < groups_; ++group)
      code.entry()(arguments(memory.data()).data(), group, std::as_writable_bytes(std::span(scratch)).data());
    return memory;
  }

  /// The first element of the place with that label.
  std::uint64_t result(const Memory& memory, const std::string& label) const {
    const auto found =
        std::ranges::find(places_, label, [](const auto& entry) { return entry.second.label; });
    return element(memory, found->first, found->second.dtype);
  }

  /// A line about the first difference in each place. Empty if there is none.
  std::string differences(const Memory& actual, const Memory& expected) const {
    std::string text;
    for (auto entry = places_.begin(); entry != places_.end();) {
      const auto& [start, place] = *entry++;
      const std::size_t end = entry == places_.end() ? memory_.size() * sizeof(Line) : entry->first,
                        size = itemsize(place.dtype);
      for (std::size_t offset = start; offset < end; offset += size) {
        const std::uint64_t got = element(actual, offset, place.dtype),
                            wanted = element(expected, offset, place.dtype);
        if (got == wanted) continue;
        text += std::format("{}: {} element {} is {:#x}, not {:#x}\n", place.label, place.dtype,
                            (offset - start) / size, got, wanted);
        break;
      }
    }
    return text;
  }

  ir::Builder builder;
  /// This thread's number in the whole launch.
  ir::Value thread;
  std::vector<std::uint64_t> further_arguments;

 private:
  struct Place {
    std::string label;
    DType dtype;
  };

  static std::uint64_t element(const Memory& memory, std::size_t offset, DType dtype) {
    std::uint64_t word = 0;
    std::memcpy(&word, std::as_bytes(std::span(memory)).data() + offset, itemsize(dtype));
    return word;
  }

  int groups_;
  std::int64_t threads_;
  ir::Value base_;
  Memory memory_;
  std::map<std::size_t, Place> places_;
  ir::Program program_;
};

}  // namespace twinfold::testing
