// What the compilers promise besides right results: the form of the PTX, clear errors, threads and exit.
#include "codegen/codegen.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/errors.hpp"
#include "support/simulated_gpu.hpp"
#include "support/trial.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace twinfold::testing {
namespace {

using ir::Value;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Ptx, RoundsEveryOperationAndKeepsSubnormals) {
  for (const int capability : {52, 75, 86, 90, 120}) {
    Trial trial;
    for (const DType dtype : {float32, float64}) {
      const Value a = trial.input({dtype}, position), b = trial.input({dtype}, position);
      trial.record("x", minimum(a * b + a, b) / sqrt(a) - 1 / sqrt(b));
    }
    const std::string ptx = codegen::compile_to_ptx(trial.program(), capability);
    EXPECT_THAT(ptx, Not(ContainsRegex("approx|ftz|\\.full|fma|call|(add|sub|mul)\\.f")));
    for (const char* instruction : {"div.rn.f32", "sqrt.rn.f32", "mul.rn.f64", "add.rn.f64"})
      EXPECT_THAT(ptx, HasSubstr(instruction));
  }
}

TEST(Ptx, ChangesVisibleSignsOnIntegers) {
  Trial trial;
  for (const DType dtype : {float32, float64}) {
    const Value a = trial.input({dtype}, position), b = trial.input({dtype}, position);
    for (const Value result : {-a, absolute(a), -absolute(a), copysign(a, b), -(a * b)})
      trial.record("x", select(a < b, result, b));
  }
  EXPECT_THAT(codegen::compile_to_ptx(trial.program(), 90), Not(ContainsRegex("neg\\.|abs\\.|copysign")));
}

TEST(Ptx, AvoidsThe16BitNegationThatTheAssemblerGetsWrong) {
  Trial trial;
  const Value a = trial.input({int16}, position);
  for (const Value result : {0 - a, maximum(a, 0 - a), select(a < 0, 0 - a, a)})
    trial.record("x", convert(result, int64));
  const std::string ptx = codegen::compile_to_ptx(trial.program(), 90);
  EXPECT_THAT(ptx, Not(ContainsRegex("(neg|abs)\\.s16")));
  EXPECT_THAT(ptx, HasSubstr("mul.lo.s16"));
  if (has_ptxas()) assemble(ptx);
}

TEST(Ptx, MovesSixteenBytesAtOnce) {
  for (const DType dtype : {uint8, float16, float32, float64}) {
    Trial trial(1, 128);
    const ir::Type type{dtype, 32 / itemsize(dtype)};
    trial.record("x", trial.builder.load(
                          type, {trial.place(type, position), 16, ir::Space::streaming, trial.thread < 9}));
    const std::string ptx = codegen::compile_to_ptx(trial.program(), 90),
                      shape = dtype == float64 ? "v2.u64" : "v4.u32";
    EXPECT_THAT(ptx, HasSubstr("ld.global.cs." + shape));
    EXPECT_THAT(ptx, HasSubstr("st.global." + shape));
    EXPECT_THAT(ptx, Not(ContainsRegex("global(\\.cs)?\\.u")));
    EXPECT_THAT(ptx, HasSubstr(".maxntid 128"));
  }
}

TEST(Ptx, IsReallyCheckedByTheAssembler) {
  if (!has_ptxas()) GTEST_SKIP() << "there is no ptxas";
  const std::string empty = codegen::compile_to_ptx(ir::Builder().finish(), 90);
  assemble(empty);
  EXPECT_THROW(assemble(empty + "nonsense"), Fault);
}

TEST(Codegen, RefusesProcessorsThatItCannotServe) {
  EXPECT_ERROR(codegen::host_target("abacus"), DeviceError, "'abacus'");
  EXPECT_ERROR(codegen::compile_to_ptx({}, 35), InternalError, "a GPU that the runtime accepts");
#ifdef __x86_64__
  EXPECT_ERROR(codegen::host_target("nehalem"), DeviceError, "needs AVX2");
  EXPECT_EQ(codegen::host_target("haswell").vector_bytes, 32);
#endif
}

/// Compiles, loads and runs a kernel of its own.
bool adds(int number) {
  Trial trial;
  trial.record("sum", trial.thread + number);
  return std::cmp_equal(trial.result(trial.run_on_host(), "sum"), number);
}

TEST(Codegen, ReportsFailuresInLlvmAndCarriesOn) {
#ifdef __SANITIZE_ADDRESS__
  // LLVM is built without exceptions, so what it had allocated is lost when one passes through it.
  const __lsan::ScopedDisabler expected_leak;
#endif
  Trial trial;
  Value inner;
  trial.builder.when(trial.thread == 0, [&] { inner = trial.thread + 1; });
  trial.record("x", inner);
  EXPECT_THROW(codegen::compile_for_host(trial.program(), codegen::host_target("")), InternalError);
  EXPECT_THROW(codegen::HostCode("not an object"), InternalError);
#ifdef __x86_64__
  // A processor that cannot run 64-bit code is a fatal error to LLVM.
  EXPECT_THROW(codegen::compile_for_host(ir::Builder().finish(), {"i386", "-64bit", 16}), InternalError);
#endif
  EXPECT_TRUE(adds(1));
}

TEST(Codegen, WorksOnManyThreads) {
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads(4);
  for (int thread = 0; thread < 4; ++thread)
    threads[thread] = std::jthread([&, thread] {
      for (int i = 0; i < 10; ++i) right += adds(10 * thread + i) ? 1 : 0;
    });
  threads.clear();
  EXPECT_EQ(right, 40);
}

TEST(Codegen, WorksWhileTheProcessExits) {
  // In a new process, so that the handler comes before LLVM's first use, and runs after all that it set up.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto compile_twice = [] {
    std::atexit([] { _exit(adds(2) ? 7 : 1); });
    adds(1);
    std::exit(0);
  };
  EXPECT_EXIT(compile_twice(), ::testing::ExitedWithCode(7), "");
}

TEST(Codegen, GivesTheSameCodeEachTime) {
  Trial trial;
  const Value a = trial.input({float32, 64}, position);
  trial.record("x", select_rarely(a < 0, [&] { return slice(a, 63, 64, -1); }, a * a));
  const codegen::HostTarget target = codegen::host_target("");
  EXPECT_EQ(codegen::compile_for_host(trial.program(), target),
            codegen::compile_for_host(trial.program(), target));
  EXPECT_THAT(std::string(codegen::compiler_identity()), ContainsRegex("^[0-9a-f]{40}$"));
}

}  // namespace
}  // namespace twinfold::testing
