// One small kernel, for the tests of the runtime.
#pragma once

#include <bit>
#include <numeric>

#include "ir/builder.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory.hpp"

namespace twinfold::testing {

inline constexpr int multiply_lanes = 4;

inline int multiply_group_size(const Machine& machine) { return machine.is_gpu ? 64 : 1; }

/// Takes the addresses of float32 `out`, `a` and `b`, and sets `out = a * b`. On the way each product passes
/// through the far end of `scratch_bytes` of group scratch.
inline ir::Program multiply_program(const Machine& machine, std::int64_t scratch_bytes = 1024) {
  constexpr int bytes = multiply_lanes * sizeof(float);
  constexpr ir::Type type{float32, multiply_lanes};
  const int group_size = multiply_group_size(machine);

  ir::Builder builder(group_size);
  const ir::Value out = builder.parameter(int64), a = builder.parameter(int64), b = builder.parameter(int64);
  const ir::Value thread = convert(builder.thread_index(), int64);
  const ir::Value offset = (builder.group_index() * group_size + thread) * bytes;
  const ir::Value scratch_end = builder.scratch(ir::Space::group, scratch_bytes) + scratch_bytes;
  const ir::Access slot{scratch_end - (thread + 1) * bytes, bytes, ir::Space::group};
  builder.store(builder.load(type, {a + offset, bytes}) * builder.load(type, {b + offset, bytes}), slot);
  builder.store(builder.load(type, slot), {out + offset, bytes});
  return std::move(builder).finish();
}

/// Runs such a kernel on the values times themselves, which must fill whole groups.
inline std::vector<float> squares(Device device, const runtime::Kernel& kernel, std::vector<float> values,
                                  bool parallel = true) {
  runtime::Backend& backend = runtime::backend(device);
  const std::span bytes = std::as_writable_bytes(std::span(values));
  const runtime::Memory in = runtime::allocate(device, bytes.size()),
                        out = runtime::allocate(device, bytes.size());
  const auto word = [](const runtime::Memory& memory) { return std::bit_cast<std::uint64_t>(memory.data()); };
  const std::int64_t groups = std::ssize(values) / multiply_lanes / multiply_group_size(backend.machine());

  backend.upload(in.data(), bytes.data(), bytes.size());
  backend.launch(kernel, {groups, parallel}, std::array{word(out), word(in), word(in)});
  backend.download(bytes.data(), out.data(), bytes.size());
  return values;
}

/// Whether the kernel squares `count` numbers, starting at `first`, as C++ does.
inline bool squares_correctly(Device device, const runtime::Kernel& kernel, int count = 1024,
                              float first = 0.1F, bool parallel = true) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  const std::vector<float> result = squares(device, kernel, values, parallel);
  for (float& value : values) value *= value;
  return result == values;
}

inline std::unique_ptr<runtime::Kernel> compile_multiply(Device device, std::int64_t scratch_bytes = 1024) {
  runtime::Backend& backend = runtime::backend(device);
  return backend.compile(multiply_program(backend.machine(), scratch_bytes));
}

}  // namespace twinfold::testing
