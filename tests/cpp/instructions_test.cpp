// Every instruction, compiled for each target, against the interpreter.
#include <gtest/gtest.h>

#include <cmath>

#include "codegen/codegen.hpp"
#include "core/machine.hpp"
#include "runtime/backend.hpp"
#include "support/devices.hpp"
#include "support/trial.hpp"

namespace twinfold::testing {
namespace {

using ir::Space;
using ir::Type;
using ir::Value;

std::uint64_t scramble(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15;
  return (number ^ number >> 29) * 0xbf58476d1ce4e5b9 >> 7 ^ number << 40;
}

std::uint64_t coin(std::size_t i) { return scramble(i) >> 20 & 1; }

std::vector<std::uint64_t> special_values(DType dtype) {
  if (dtype == bool_) return {0, 1};
  const std::uint64_t sign = sign_bit(dtype), all = all_bits(dtype);
  std::vector<std::uint64_t> values{
      0, 1, 3, 7, 31, 64, sign - 1, sign, sign + 1, all - 2, all, scramble(1) & all, scramble(2) & all};
  if (!is_floating(dtype)) {
    // Just above a tie between two floats: a conversion that rounds twice gets these wrong.
    values.insert(values.end(), {(sign >> 1 | sign >> 25 | 1), (sign | sign >> 24 | 1)});
    return values;
  }
  const auto bits = [&](double number) { return Scalar(number).cast(dtype).bits(); };
  for (const double number : {1.0, -1.0, 0.5, -0.5, 2.5, -3.5, 1.0 / 3, 200.7, 65519.0, 65520.0, 3e9,
                              -2147483648.0, 1e19, 3e-8, 1e-40, 1e300, -HUGE_VAL})
    values.push_back(bits(number));
  const std::uint64_t signalling_nan = bits(HUGE_VAL) + 1;
  values.insert(values.end(), {signalling_nan, canonical_nan(dtype)});
  return values;
}

std::vector<DType> dtypes_where(bool (*accepts)(DType)) {
  std::vector<DType> found;
  for (const DTypeInfo& info : dtypes)
    if (accepts(info.dtype)) found.push_back(info.dtype);
  return found;
}

const std::vector<DType> every_dtype = dtypes_where([](DType) { return true; });
const std::vector<DType> one_of_each_size{uint8, float16, float32, int64};

/// "avx2" is the narrower host code, and "ptxas" only assembles the PTX.
class Instructions : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (GetParam() == "ptxas" && !has_ptxas()) GTEST_SKIP() << "there is no ptxas";
#ifndef __x86_64__
    if (GetParam() == "avx2") GTEST_SKIP() << "this is not an x86 processor";
#endif
  }

  static bool is_gpu() { return GetParam() == "ptxas" || GetParam() == "cuda"; }
  /// A scalar, part of a register, and several registers with some lanes left over.
  static std::vector<int> lane_counts() { return is_gpu() ? std::vector{1, 4} : std::vector{1, 3, 81}; }
  static int group_size() { return is_gpu() ? 2 * warp_size : 1; }

  static void check(Trial& trial) {
    const Memory expected = trial.interpret();
    if (GetParam() == "ptxas") return assemble(codegen::compile_to_ptx(trial.program(), 90));
    const Memory actual = GetParam() == "avx2" ? trial.run_on_host("x86-64-v3") : run_on_device(trial);
    EXPECT_EQ(trial.differences(actual, expected), "");
  }

  using Operations = std::function<void(Trial&, Value a, Value b, Value c)>;

  /// The first two operands run through every pair of special values.
  static void check_pairs(const std::vector<DType>& of_dtypes, const Operations& operations) {
    for (const DType dtype : of_dtypes) {
      for (const int lanes : lane_counts()) {
        SCOPED_TRACE(std::format("{} x {}", dtype, lanes));
        const std::vector<std::uint64_t> values = special_values(dtype);
        const std::size_t count = values.size();
        Trial trial(static_cast<int>(ceil_div(std::ssize(values) * std::ssize(values), lanes)));
        const Value a = trial.input({dtype, lanes}, [&](std::size_t i) { return values[i % count]; });
        const Value b = trial.input({dtype, lanes}, [&](std::size_t i) { return values[i / count % count]; });
        const Value c =
            trial.input({dtype, lanes}, [&](std::size_t i) { return values[scramble(i) % count]; });
        operations(trial, a, b, c);
        check(trial);
      }
    }
  }

 private:
  static Memory run_on_device(Trial& trial) {
    runtime::Backend& backend = runtime::backend(device());
    Memory memory = trial.memory();
    const std::span bytes = std::as_writable_bytes(std::span(memory));
    const auto kernel = backend.compile(trial.program());
    std::byte* on_device = backend.allocate(bytes.size());
    backend.upload(on_device, bytes.data(), bytes.size());
    backend.launch(*kernel, {.groups = trial.groups()}, trial.arguments(on_device));
    backend.download(bytes.data(), on_device, bytes.size());
    backend.free(on_device, bytes.size());
    return memory;
  }
};

INSTANTIATE_TEST_SUITE_P(, Instructions, ::testing::Values("cpu", "avx2", "ptxas", "cuda"),
                         [](const auto& test) { return test.param; });

#define RECORD(expression) trial.record(#expression, expression)

void record_common_arithmetic(Trial& trial, Value a, Value b) {
  RECORD(a + b);
  RECORD(a - b);
  RECORD(a * b);
  RECORD(a / 7);
  RECORD(-a);
  RECORD(minimum(a, b));
  RECORD(maximum(a, b));
  RECORD(minimum(a, 3));
  RECORD(maximum(-1, a));
  RECORD(maximum(a, 0));
  RECORD(a == b);
  RECORD(a != b);
  RECORD(a < b);
  RECORD(a <= b);
}

TEST_P(Instructions, OnFloats) {
  check_pairs({float32, float64}, [](Trial& trial, Value a, Value b, Value c) {
    record_common_arithmetic(trial, a, b);
    RECORD(a / b);
    RECORD(1 / sqrt(a));
    RECORD(a * 1);
    RECORD(a * b + c);
    RECORD(a * a - a * a);
    RECORD(fma(a, b, c));
    RECORD(sqrt(a));
    RECORD(floor(a));
    RECORD(ceil(a));
    RECORD(trunc(a));
    RECORD(rint(a));
    RECORD(canonical(a));
    RECORD(absolute(a));
    RECORD(-absolute(a));
    RECORD(-(a * b));
    RECORD(copysign(a, b));
    RECORD(copysign(1, a / b) * c);
    RECORD(-a + absolute(b));
    RECORD(select(a < b, a, b));
    RECORD(select(a < 0, -a, a));
    RECORD(select(a < c, a / b, b));
    RECORD(select(a == a, number_bits(a, signed_like(a.dtype())), 0));
  });
}

TEST_P(Instructions, OnIntegers) {
  check_pairs(dtypes_where(is_integer), [](Trial& trial, Value a, Value b, Value /*c*/) {
    record_common_arithmetic(trial, a, b);
    const int width = 8 * itemsize(a.dtype());
    const Value divisor = select((b == 0) | ((b == -1) & (a == sign_bit(a.dtype()))), 5, b);
    const Value is_count = (b >= 0) & (b < width);
    RECORD(a / divisor);
    RECORD(a % divisor);
    RECORD(a & b);
    RECORD(a | b);
    RECORD(a ^ b);
    RECORD(a << 3);
    RECORD(a >> 3);
    RECORD(select(is_count, a << b, 0));
    RECORD(select(is_count, a >> b, 0));
    RECORD((a << width) & 0);
    RECORD(leading_zeros(a));
    RECORD(byte_swap(a));
    RECORD(trial.builder.lane_numbers(a.dtype(), a.lanes()));
    if (is_unsigned(a.dtype())) RECORD(multiply_high(a, b));
  });
}

TEST_P(Instructions, OnBools) {
  check_pairs({bool_}, [](Trial& trial, Value a, Value b, Value c) {
    RECORD(a & b);
    RECORD(a | ~b);
    RECORD(a ^ b);
    RECORD(a == b);
    RECORD(a != b);
    RECORD(select(a, b, c));
    RECORD(select(slice(a, 0, 1), b, c));
    const Value is_wide_set = convert(b, float64) > 0;
    RECORD(select(a & is_wide_set, convert(c, int16), 9));
    const Value lane = trial.builder.lane_numbers(int32, a.lanes());
    for (const int only : {-1, 0, a.lanes() / 2, a.lanes() - 1}) RECORD(any_lane(c & (lane == only)));
  });
}

/// Zero where the conversion is unspecified.
Value convert_in_range(Value a, DType to) {
  if (!is_floating(a.dtype()) || is_floating(to)) return convert(a, to);
  const double beyond = std::ldexp(1, 8 * itemsize(to) - (is_signed(to) ? 1 : 0));
  return select((trunc(a) >= (is_signed(to) ? -beyond : 0)) & (a < beyond), convert(a, to), 0);
}

TEST_P(Instructions, Convert) {
  check_pairs(every_dtype, [](Trial& trial, Value a, Value b, Value /*c*/) {
    const DType from = a.dtype();
    for (const DType to : every_dtype) {
      if (to == bool_) continue;
      if ((from != float16 || to == float32) && (to != float16 || from == float32))
        trial.record(std::format("convert to {}", to), convert_in_range(a, to));
      if (from != bool_ && itemsize(from) == itemsize(to))
        trial.record(std::format("bitcast to {}", to), bitcast(a, to));
    }
    if (from == float16 || from == float64) RECORD(convert(convert(a, float32), float16));
    RECORD(select(trial.input({bool_, a.lanes()}, coin), a, b));
  });
}

TEST_P(Instructions, TakeParameters) {
  Trial trial;
  for (const DType dtype : every_dtype) {
    for (const std::uint64_t bits : special_values(dtype)) {
      trial.further_arguments.push_back(bits);
      RECORD(trial.builder.parameter(dtype));
      RECORD(trial.builder.constant(dtype, Scalar::from_bits(dtype, bits), 2));
    }
  }
  check(trial);
}

TEST_P(Instructions, Shuffle) {
  for (const DType dtype : {bool_, uint8, float16, float32, int64}) {
    Trial trial(2);
    const auto input = [&](int lanes) {
      return trial.input({dtype, lanes},
                         [&](std::size_t i) { return dtype == bool_ ? coin(i) : scramble(i + lanes); });
    };
    const Value a = input(96);
    for (const int step : {1, 2, 3, 4, 6, 16})
      trial.record(std::format("step {}", step), slice(a, step - 1, 96 / step, step));
    RECORD(slice(a, 95, 96, -1));
    RECORD(slice(a, 5, 37));
    RECORD(broadcast(slice(a, 70, 1), 20));
    RECORD(shuffle(a, 50, [](int lane) { return static_cast<int>(scramble(lane) % 96); }));
    RECORD(concatenate(std::array{input(1), input(1), input(5), a, input(1), input(16)}));
    check(trial);
  }
}

TEST_P(Instructions, Lookup) {
  for (const int lanes : lane_counts()) {
    Trial trial(static_cast<int>(ceil_div(100, lanes)));
    for (const DType dtype : {uint8, int32, float32, float64}) {
      for (const std::size_t size : {1, 8, 13, 16, 20, 32, 100}) {
        ir::Table table{dtype, {}};
        for (std::size_t i = 0; i < size; ++i) table.bits.push_back(scramble(i + size) & all_bits(dtype));
        const Value index = trial.input({int32, lanes}, [&](std::size_t i) { return i * 7 % size; });
        trial.record(std::format("{} entries", size), lookup(table, index));
      }
    }
    check(trial);
  }
}

/// A masked-off access may have any address, so each gets one that would fault.
void check_access(Trial& trial, Type type, ir::Access access, const std::string& label) {
  const auto steer = [&](Value address) {
    const bool can_stray = access.mask && access.mask.lanes() <= address.lanes();
    return can_stray ? select(access.mask, address, 0) : address;
  };
  const Value offsets = access.address;
  const Type room{type.dtype, 2 * type.lanes + 2 * 64};
  access.address = steer(trial.place(room, scramble) + offsets);
  const Value loaded = trial.builder.load(type, access);
  trial.record("load " + label, loaded);
  access.address = steer(trial.place(room, coin, "store " + label) + offsets);
  trial.builder.store(loaded, access);
}

TEST_P(Instructions, LoadAndStore) {
  for (const DType dtype : one_of_each_size) {
    for (const int lanes : {1, 3, 32, is_gpu() ? 6 : 81}) {
      SCOPED_TRACE(std::format("{} x {}", dtype, lanes));
      Trial trial(5);
      ir::Builder& builder = trial.builder;
      const Type type{dtype, lanes};
      const int size = itemsize(dtype);
      const Value zero = builder.constant(int64, 0),
                  backwards = (lanes - 1 - builder.lane_numbers(int64, lanes)) * (2 * size);
      for (const Value mask : {Value(), trial.thread % 2 == 0, trial.input({bool_, lanes}, coin)}) {
        const std::string masked = std::format("with a mask of {}", mask ? mask.lanes() : 0);
        check_access(trial, type, {zero, Trial::alignment(type), Space::global, mask}, "aligned " + masked);
        check_access(trial, type, {zero, Trial::alignment(type), Space::streaming, mask},
                     "streaming " + masked);
        check_access(trial, type, {backwards, size, Space::global, mask}, "scattered " + masked);
        if (lanes > 6) continue;
        check_access(trial, type, {zero + 1, 1, Space::streaming, mask}, "at an odd address " + masked);
        check_access(trial, type, {backwards + 1, 1, Space::global, mask},
                     "scattered to odd addresses " + masked);
      }
      builder.prefetch(trial.thread);
      check(trial);
    }
  }
}

TEST_P(Instructions, ShareScratch) {
  for (const DType dtype : one_of_each_size) {
    const int threads = group_size(), lanes = 4, bytes = lanes * itemsize(dtype);
    Trial trial(3, threads);
    ir::Builder& builder = trial.builder;
    const Value a = trial.input({dtype, lanes}, scramble), thread = convert(builder.thread_index(), int64);
    const Value shared = builder.scratch(Space::group, threads * bytes),
                own = builder.scratch(Space::local, 2 * bytes);
    builder.store(a, {shared + thread * bytes, bytes, Space::group});
    builder.store(slice(a, lanes - 1, lanes, -1), {own + trial.thread % 2 * bytes, bytes, Space::local});
    builder.barrier();
    RECORD(builder.load(a.type(), {shared + (threads - 1 - thread) * bytes, bytes, Space::group}));
    RECORD(builder.load(a.type(), {own + trial.thread % 2 * bytes, bytes, Space::local}));
    const Value scattered = shared + (builder.lane_numbers(int64, lanes) ^ 1) * itemsize(dtype);
    RECORD(builder.load(a.type(), {scattered, itemsize(dtype), Space::group}));
    check(trial);
  }
}

TEST_P(Instructions, Exchange) {
  Trial trial(2, group_size());
  const Value source = (trial.builder.thread_index() * 5 + 3) % std::min(group_size(), warp_size);
  for (const DType dtype : every_dtype)
    for (const int lanes : {1, 3})
      RECORD(exchange(trial.input({dtype, lanes}, dtype == bool_ ? coin : scramble), source));
  check(trial);
}

TEST_P(Instructions, BranchAndLoop) {
  for (const int lanes : lane_counts()) {
    Trial trial(7, group_size());
    ir::Builder& builder = trial.builder;
    const Value a = trial.input({float64, lanes}, scramble);
    const ir::Variable total(a), flags(a < 0), count(builder.constant(uint8, 0, lanes));
    builder.loop(0, trial.thread % 7, 1, [&](Value i) {
      builder.when(
          i % 2 == 0, [&] { total.set(total.get() * a - total.get()); },
          [&] {
            builder.loop(i, trial.thread % 5, 2,
                         [&](Value) { count.set(count.get() + convert(flags.get(), uint8)); });
          },
          ir::Likelihood::likely);
      builder.when(i == 3, [&] { flags.set(flags.get() ^ (count.get() == 0)); });
    });
    RECORD(total.get());
    RECORD(flags.get());
    RECORD(count.get());
    RECORD(select_rarely(a > 1e200, [&] { return sqrt(-a); }, a));
    check(trial);
  }
}

}  // namespace
}  // namespace twinfold::testing
