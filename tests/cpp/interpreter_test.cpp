// The interpreter must catch each broken rule, or the tests that rely on it prove nothing.
#include "support/errors.hpp"
#include "support/trial.hpp"

namespace twinfold::testing {
namespace {

using ir::Space;
using ir::Value;

void expect_fault(Trial& trial, const char* words) { EXPECT_ERROR(trial.interpret(), Fault, words); }

TEST(Interpreter, CatchesAccessesOutOfBounds) {
  for (const int offset : {-4, 62, 64}) {
    Trial trial;
    trial.builder.store(trial.builder.constant(int32, 1), {trial.place({int32}, position) + offset});
    expect_fault(trial, "out of bounds");
  }
  for (const Space space : {Space::group, Space::local}) {
    Trial trial(1, 2);
    trial.builder.store(trial.builder.constant(int32, 1), {trial.builder.scratch(space, 64) + 64, 4, space});
    expect_fault(trial, "out of bounds");
  }
}

TEST(Interpreter, CatchesMisalignment) {
  Trial trial;
  trial.record("x", trial.builder.load({float32, 4}, {trial.place({float32, 8}, position) + 4, 16}));
  expect_fault(trial, "not aligned to 16");
}

TEST(Interpreter, CatchesRacesInGlobalMemory) {
  for (const bool across_groups : {false, true}) {
    // Each reads its neighbour's element, which the neighbour writes later or has written earlier.
    for (const int reader : {0, 1}) {
      Trial trial(across_groups ? 2 : 1, across_groups ? 1 : 2);
      const Value own = trial.place({int32}, position);
      trial.record("x", trial.builder.load({int32}, {own + (reader == 0 ? 4 : -4), 4, Space::global,
                                                     trial.thread == reader}));
      trial.builder.store(trial.builder.constant(int32, 1), {own});
      expect_fault(trial, across_groups ? "another group" : "another thread");
    }
  }
}

TEST(Interpreter, CatchesAWriteAfterSeveralReads) {
  Trial trial(1, 2);
  const Value first = trial.place({int32}, position) - trial.thread * 4;
  trial.builder.store(trial.builder.load({int32}, {first}), {first, 4, Space::global, trial.thread == 1});
  expect_fault(trial, "another thread has read");
}

TEST(Interpreter, NeedsABarrierBetweenUsesOfScratch) {
  for (const bool waits : {false, true}) {
    Trial trial(2, 64);
    const Value cell = trial.builder.scratch(Space::group, 8);
    trial.builder.store(trial.thread + 7, {cell, 8, Space::group, trial.builder.thread_index() == 0});
    if (waits) trial.builder.barrier();
    trial.record("x", trial.builder.load({int64}, {cell, 8, Space::group}));
    if (waits)
      EXPECT_EQ(trial.result(trial.interpret(), "x"), 7);
    else
      expect_fault(trial, "since the last barrier");
  }
}

TEST(Interpreter, CatchesScratchThatOnlyAnEarlierGroupWrote) {
  for (const Space space : {Space::group, Space::local}) {
    Trial trial(2);
    const Value cell = trial.builder.scratch(space, 8);
    trial.builder.store(trial.thread, {cell, 8, space, trial.thread == 0});
    trial.record("x", trial.builder.load({int64}, {cell, 8, space}));
    expect_fault(trial, "group 1: scratch at 0x0 was never written");
  }
}

TEST(Interpreter, CatchesInvalidOperands) {
  const auto check = [](const char* words, const std::function<Value(Value zero)>& compute) {
    Trial trial;
    trial.record("x", compute(trial.input({int32}, position)));
    expect_fault(trial, words);
  };
  check("division by zero", [](Value zero) { return 1 % zero; });
  check("overflows", [](Value zero) { return INT32_MIN / (zero - 1); });
  check("outside a table", [](Value zero) { return lookup({int8, {5, 6}}, zero + 2); });
  check("not in the warp", [](Value zero) { return exchange(zero, zero + 32); });
}

TEST(Interpreter, CatchesABarrierThatAWarpMisses) {
  Trial trial(1, 64);
  trial.builder.when(trial.thread < 32, [&] { trial.builder.barrier(); });
  expect_fault(trial, "a barrier that not all");
}

TEST(Interpreter, NeedsWholeWarpsForAnExchange) {
  for (const int takers : {31, 32}) {
    Trial trial(1, 64);
    trial.builder.when(trial.thread < takers,
                       [&] { trial.record("x", exchange(trial.thread, trial.builder.constant(int32, 5))); });
    if (takers == 32)
      EXPECT_EQ(trial.result(trial.interpret(), "x"), 5);
    else
      expect_fault(trial, "an exchange that not all");
  }
}

TEST(Interpreter, CatchesAValueThatLeavesItsRegion) {
  Trial trial;
  Value inner;
  trial.builder.when(trial.thread == 0, [&] { inner = trial.thread + 1; });
  trial.record("x", inner);
  expect_fault(trial, "outside its region");
}

TEST(Interpreter, YieldsAForeignNanUnlessItIsPinned) {
  Trial trial;
  const Value zero = trial.input({float32}, position);
  trial.record("x", zero / zero);
  Memory memory = trial.memory();
  interpret(trial.builder.program(), 1, trial.arguments(memory.data()),
            [&](std::uint64_t) { return std::as_writable_bytes(std::span(memory)); });
  EXPECT_EQ(trial.result(memory, "x"), 0x7fffffff);
  EXPECT_EQ(trial.result(trial.interpret(), "x"), 0x7fc00000);
}

}  // namespace
}  // namespace twinfold::testing
