// What gets fused, stored and compiled, and the bounds on recording.

#include "graph/lock.hpp"
#include "graph/node.hpp"
#include "support/arrays.hpp"

namespace twinfold::testing {
namespace {

class Fusion : public ArrayTest {};
TWINFOLD_ON_EVERY_DEVICE(Fusion);

TEST_P(Fusion, SeveralOutputsShareAKernel) {
  const Array a = random(500), b = random(500, 2), common = sqrt(abs(a * b));
  const Array first = common + a, second = common - b;
  EXPECT_EQ(count(&Stats::launches,
                  [&] { EXPECT_EQ(count(&Stats::allocations, [&] { eval(first, second); }), 2); }),
            1);
}

TEST_P(Fusion, UpdatesInPlaceAreOneLaunchAndNoAllocation) {
  const Array x = counting(4);
  const auto step = fuse([](Array y) {
    y *= y;
    y += 1;
  });
  EXPECT_EQ(count(&Stats::launches, [&] { EXPECT_EQ(count(&Stats::allocations, [&] { step(x); }), 0); }), 1);
  EXPECT_ELEMENTS(x, 1, 2, 5, 10);
}

TEST_P(Fusion, NothingIsContracted) {
  const Array x = stored({1 + 0x1p-12F}), square = x * x;
  eval(square);
  EXPECT_ELEMENTS(x * x - square, 0);
}

TEST_P(Fusion, NewScalarsLengthsAndOffsetsCompileNothing) {
  const Array x = random(3000);
  const auto run = [&](int k) { eval(x[(Slice{4 * k, 4 * k + 10 + 7 * k})] * (k + 0.5)); };
  run(0);
  const auto more = [&] {
    for (int k = 1; k < 200; ++k) run(k);
  };
  EXPECT_EQ(count(&Stats::disk_hits, [&] { EXPECT_EQ(count(&Stats::compiles, more), 0); }), 0);
  EXPECT_EQ(count(&Stats::plans, more), 0);
}

TEST_P(Fusion, AValueIsStoredWhenItIsNeededAgain) {
  const Array shared = sqrt(abs(random(100)));
  eval(sum(shared));
  EXPECT_THAT(explain(shared), ::testing::HasSubstr("sqrt"));
  eval(max(shared));
  EXPECT_EQ(explain(shared), "nothing to run\n");
}

TEST_P(Fusion, AStencilsStepsDoNotMultiplyEachOthersWork) {
  Array u = astype(counting(200), float64);
  for (int step = 0; step < 30; ++step) u = (u[(Slice{0, -2})] + 2 * u[(Slice{1, -1})] + u[Slice{2}]) / 4;
  EXPECT_THAT(explain(u), ::testing::HasSubstr("read several times"));
  const std::int64_t allocations = count(&Stats::allocations, [&] { eval(u); });
  EXPECT_LE(allocations, 31);
  EXPECT_ELEMENTS(u[(Slice{0, 3})], 30, 31, 32);
}

TEST_P(Fusion, AStencilInPlaceTakesOneTemporary) {
  const Array u = astype(counting(100) * counting(100), float64);
  eval(u);
  for (int step = 0; step < 10; ++step) u.assign({Slice{1, -1}}, (u[(Slice{0, -2})] + u[Slice{2}]) / 2);
  EXPECT_EQ(count(&Stats::allocations, [&] { eval(u); }), 1);
  EXPECT_ELEMENTS(u[50], 2510);
}

TEST_P(Fusion, ColumnsOfOneArrayAreUpdatedTogether) {
  const Array points = counting({50, 3});
  points[{Slice{}, 0}] += points[{Slice{}, 1}];
  points[{Slice{}, 2}] *= points[{Slice{}, 0}];
  EXPECT_EQ(count(&Stats::launches, [&] { eval(points); }), 1);
  EXPECT_ELEMENTS(points[1], 7, 4, 35);
}

TEST_P(Fusion, WideGraphs) {
  std::vector<Array> terms;
  for (int k = 1; k <= 5000; ++k) terms.push_back(stored({k, k, k, k}));
  Array chain = terms[0];
  for (std::size_t k = 1; k < terms.size(); ++k) chain = chain + terms[k];
  EXPECT_ELEMENTS(chain, 12502500, 12502500, 12502500, 12502500);
  terms.resize(512);
  for (std::size_t n = terms.size(); n > 1; n /= 2)
    for (std::size_t i = 0; i < n; i += 2) terms[i / 2] = terms[i] + terms[i + 1];
  EXPECT_ELEMENTS(terms[0][0], 256 * 513);
}

TEST_P(Fusion, DeepGraphs) {
  const int steps = is_simulated() ? 2000 : 500000;
  Array rebound = stored({0, 0}), in_place = stored({0, 0}), unread = stored({0, 0});
  for (int i = 0; i < steps; ++i) {
    rebound = rebound + 1;
    in_place += 1;
    unread = unread + 1;
  }
  EXPECT_ELEMENTS(rebound, steps, steps);
  EXPECT_ELEMENTS(in_place, steps, steps);
}

TEST(Recording, IsBoundedInNodes) {
  const Array x = asarray({1, 2}, {.device = cpu});
  std::vector<Array> held;
  for (int k = 0; k < 20000; ++k) held.push_back(x * k);
  const graph::Lock lock;
  EXPECT_LE(graph::backlog().count, 4097);
  EXPECT_ELEMENTS(held[7777], 7777, 15554);
}

TEST(Recording, IsBoundedInRetainedBytes) {
  constexpr std::int64_t bytes = 32 << 20;
  const std::int64_t before = stats().bytes_in_use;
  Array total = zeros(bytes, {.dtype = int8, .device = cpu});
  for (int k = 0; k < 40; ++k) {
    const Array fresh = ones_like(total);
    eval(fresh);
    total = total + fresh;
    EXPECT_LE(stats().bytes_in_use - before, 8 * bytes);
  }
  EXPECT_ELEMENTS(total[-1], 40);
}

}  // namespace
}  // namespace twinfold::testing
