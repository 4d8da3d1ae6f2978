// The IR's passes and its text.
#include <gtest/gtest.h>

#include "support/trial.hpp"

namespace twinfold::testing {
namespace {

using ir::Opcode;
using ir::Value;
using ir::Variable;

std::ptrdiff_t count(Trial& trial, Opcode opcode) {
  return std::ranges::count(trial.program().instructions, opcode, &ir::Instruction::opcode);
}

Value input(Trial& trial, DType dtype, std::uint64_t bits) {
  return trial.input({dtype}, [=](std::size_t) { return bits; });
}

TEST(DeadCode, RemovesWhatReachesNoStore) {
  Trial trial;
  const Value x = input(trial, int32, 3);
  const Variable unread(x), kept(x);
  trial.builder.loop(0, x, 1, [&](Value i) { unread.set(unread.get() ^ input(trial, int32, 1) ^ i); });
  trial.builder.when(x == 1, [&] { unread.set(x / 3); }, [&] { kept.set(x - 1); });
  trial.record("kept", kept.get());
  for (const Opcode gone :
       {Opcode::begin_loop, Opcode::break_unless, Opcode::end_loop, Opcode::bit_xor, Opcode::divide})
    EXPECT_EQ(count(trial, gone), 0);
  EXPECT_EQ(count(trial, Opcode::load), 1);
  EXPECT_EQ(count(trial, Opcode::variable), 1);
  EXPECT_EQ(trial.result(trial.interpret(), "kept"), 2);
}

TEST(NanBits, AreCanonicalAfterArithmeticAndKeptByMoves) {
  Trial trial;
  const Value zero = input(trial, float32, 0), payload = input(trial, float32, 0xff800123), nan = zero / zero;
  const Value yes = zero == 0,
              odd_constant = trial.builder.constant(float32, Scalar::from_bits(float32, 0x7fc00001));
  // Only the second time round does the payload reach `late`, against the order of the program.
  const Variable early(nan), late(nan), once(nan);
  trial.builder.loop(0, trial.builder.constant(int32, 2), 1, [&](Value) {
    late.set(early.get());
    early.set(-payload);
  });
  trial.builder.when(~yes, [&] { once.set(payload); });

  const std::vector<std::pair<Value, std::uint64_t>> cases{
      {nan, 0x7fc00000},
      {payload, 0xff800123},
      {payload * 1, 0x7fc00000},
      {canonical(payload), 0x7fc00000},
      {minimum(payload, zero), 0x7fc00000},
      {bitcast(nan, int32), 0x7fc00000},
      {-nan, 0xffc00000},
      {-payload, 0x7f800123},
      {absolute(payload), 0x7f800123},
      {copysign(payload, zero), 0x7f800123},
      {copysign(1, -nan) * 2, 0xc0000000},
      {copysign(1, absolute(payload)) * 2, 0x40000000},
      {select(yes, nan, payload), 0x7fc00000},
      {select(yes, payload, nan), 0xff800123},
      {select(yes, odd_constant, nan), 0x7fc00001},
      {select(yes, -payload, zero), 0x7f800123},
      {concatenate(std::array{nan, payload}), 0x7fc00000},
      {exchange(nan, trial.builder.thread_index()), 0x7fc00000},
      {late.get(), 0x7f800123},
      {once.get(), 0x7fc00000},
      {convert(payload, float16), 0x7e00},
      {convert(input(trial, float16, 0xfc01), float32), 0x7fc00000},
      {convert(payload, float64), 0x7ff8000000000000},
      {-convert(payload, float64), 0xfff8000000000000},
  };
  for (std::size_t i = 0; i < cases.size(); ++i) trial.record(std::to_string(i), cases[i].first);
  const Memory memory = trial.interpret();
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(trial.result(memory, std::to_string(i)), cases[i].second) << "case " << i;
}

TEST(NanBits, CostNothingWhereTheyAreNotSeen) {
  Trial trial;
  const Value x = input(trial, float32, 0), y = -(x * x);
  trial.record("compared", select(y < x, absolute(y), x) + 1 < 2);
  trial.record("unspecified", number_bits(y, int32));
  trial.record("never NaN", convert(trial.thread, float32));
  EXPECT_EQ(count(trial, Opcode::bitcast), 0);
}

TEST(NanBits, OfASumArePinnedOnceAfterItsLoop) {
  Trial trial;
  const Value x = input(trial, float32, 0);
  const Variable total(trial.builder.constant(float32, 0));
  trial.builder.loop(0, trial.thread, 1, [&](Value i) { total.set(select(i == 2, total.get() + x, x * x)); });
  trial.record("total", total.get());
  EXPECT_EQ(count(trial, Opcode::not_equal), 1);
  const auto first = [&](Opcode opcode) {
    return std::ranges::find(trial.program().instructions, opcode, &ir::Instruction::opcode);
  };
  EXPECT_TRUE(first(Opcode::not_equal) > first(Opcode::end_loop));
}

TEST(ProgramText, ShowsEverythingThatDecidesTheCode) {
  ir::Builder builder(32, 2);
  const Value address = builder.parameter(int64), index = builder.thread_index();
  builder.when(
      index < 2,
      [&] {
        builder.store(broadcast(lookup({int16, {10, 11}}, index), 2), {address, 4, ir::Space::streaming});
      },
      {}, ir::Likelihood::rare);
  EXPECT_EQ(to_string(std::move(builder).finish()),
            R"(parameters 1, group size 32, resident groups 2, group scratch 0, local scratch 0
pattern 0: 0 0
table 0: int16 0xa 0xb
%0: int64x1 = parameter 0
%1: int32x1 = thread_index
%2: int32x1 = constant 0x2
%3: boolx1 = less %1 %2
begin_if %3 rare
  %5: int16x1 = lookup %1 table 0
  %6: int16x2 = shuffle %5 pattern 0
  store %0 %6 streaming align 4
end_if
)");
}

}  // namespace
}  // namespace twinfold::testing
