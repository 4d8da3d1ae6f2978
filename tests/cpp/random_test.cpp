// Random numbers: the stream against Random123, and the distributions under seeded statistical tests.
#include <Random123/philox.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::random {
namespace {

constexpr std::uint64_t seed = 0x243f6a8885a308d3;

std::uint32_t word32(std::uint64_t key, std::uint64_t draw, std::uint64_t position) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const std::uint64_t block = position / 4;
  return r123::Philox4x32()({{low(block), low(block >> 32), low(draw), low(draw >> 32)}},
                            {{low(key), low(key >> 32)}})[position % 4];
}

std::uint64_t word64(std::uint64_t key, std::uint64_t draw, std::uint64_t position) {
  return word32(key, draw, 2 * position) | std::uint64_t{word32(key, draw, 2 * position + 1)} << 32;
}

/// Kolmogorov and Smirnov's statistic. The right distribution exceeds 1.95 once in a thousand seeds.
double distance(const Array& sample, const std::function<double(double)>& distribution) {
  std::vector<double> values = sample.to_vector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double widest = 0, rank = 0.5;
  for (const double value : values)
    widest = std::max(widest, std::fabs(distribution(value) - rank++ / count));
  return widest * std::sqrt(count);
}

double normal_distribution(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// Of two standard normal samples, in standard errors.
double correlation(const Array& a, const Array& b) {
  return std::fabs(sum(a * b).item<double>()) / std::sqrt(static_cast<double>(a.size()));
}

class Random : public testing::OnEveryDevice {};
TWINFOLD_ON_EVERY_DEVICE(Random);

TEST_P(Random, IsTheStreamOfRandom123) {
  constexpr std::uint64_t draw = 0x1'0000'0005;
  Generator generator({.key = seed, .draws = draw});
  const auto singles = generator.random(1003, {float32, device()}).to_vector<float>();
  const auto doubles = generator.random({17, 59}, {float64, device()}).to_vector<double>();
  const auto halves = generator.random(1003, {float16, device()}).to_vector<double>();
  for (std::size_t i = 0; i < 1003; ++i) {
    ASSERT_EQ(singles[i], std::ldexp(word32(seed, draw, i) >> 8, -24)) << i;
    ASSERT_EQ(doubles[i], std::ldexp(word64(seed, draw + 1, i) >> 11, -53)) << i;
    ASSERT_EQ(halves[i], std::ldexp(word32(seed, draw + 2, i) >> 21, -11)) << i;
  }
}

TEST_P(Random, AnElementDependsOnlyOnItsPosition) {
  constexpr std::int64_t far = std::int64_t{1} << 40;
  for (const std::int64_t step : {1, 3, -1}) {
    const Array whole = default_rng(seed).random(2 * far, {float32, device()});
    const Array part = copy(whole[Slice{far + 1, far + 1 + 200 * step, step}]);
    std::int64_t position = far + 1;
    for (const float value : part.to_vector<float>())
      ASSERT_EQ(value, std::ldexp(word32(seed, 0, std::exchange(position, position + step)) >> 8, -24));
  }
}

TEST_P(Random, GivesTheBitsOfTheCpu) {
  const auto draws = [](Device where) {
    Generator generator = default_rng(seed);
    std::vector<std::vector<double>> results;
    for (const DType dtype : {float16, float32, float64}) {
      results.push_back(generator.uniform(1, 5, 300, {dtype, where}).to_vector<double>());
      results.push_back(generator.normal(-3, 2, 300, {dtype, where}).to_vector<double>());
    }
    for (const std::int64_t high : {std::int64_t{7}, std::int64_t{3} << 61})
      results.push_back(generator.integers(-high, high, 300, {.device = where}).to_vector<double>());
    return results;
  };
  EXPECT_EQ(draws(device()), draws(cpu));
}

TEST_P(Random, FusesAndCompilesOnceForAllSeeds) {
  const auto inside_circle = [](std::uint64_t key) {
    Generator generator = default_rng(key);
    const Array x = generator.uniform(-1, 1, 1000, {float32, device()}),
                y = generator.random(1000, {float32, device()});
    eval(x * x + y * y < 1);
  };
  inside_circle(1);
  const Stats before = stats();
  for (std::uint64_t key = 2; key < 12; ++key) inside_circle(key * seed);
  EXPECT_EQ(stats().compiles + stats().disk_hits, before.compiles + before.disk_hits);
  EXPECT_EQ(stats().launches - before.launches, 10);
}

TEST(Distributions, UniformIsUniformAndHalfOpen) {
  Generator generator = default_rng(1);
  for (const DType dtype : {float32, float64})
    EXPECT_LT(distance(generator.uniform(1, 5, 200'000, {dtype}), [](double x) { return (x - 1) / 4; }),
              1.95);
  // So coarse that the sum often rounds up to the upper end.
  const Array coarse = generator.uniform(1024, 1028, 10'000, {float16});
  EXPECT_EQ(min(coarse).item<double>(), 1024);
  EXPECT_EQ(max(coarse).item<double>(), 1027);
  EXPECT_EQ(generator.uniform(2, 2).item<double>(), 2);
}

TEST(Distributions, NormalHasTheRightShapeAndTails) {
  Generator generator = default_rng(2);
  for (const DType dtype : {float32, float64}) {
    EXPECT_LT(distance(generator.normal(10, 3, 200'000, {dtype}),
                       [](double x) { return normal_distribution((x - 10) / 3); }),
              1.95);
    const Array many = generator.standard_normal(1 << 23, {dtype});
    const double expected = normal_distribution(-4) * (1 << 23);
    EXPECT_NEAR(sum(many < -4).item<double>(), expected, 4 * std::sqrt(expected));
    EXPECT_NEAR(sum(many > 4).item<double>(), expected, 4 * std::sqrt(expected));
  }
}

TEST(Distributions, IntegersAreUnbiased) {
  Generator generator = default_rng(3);
  const auto chi_square = [](const Array& classes, int count) {
    const double expected = static_cast<double>(classes.size()) / count;
    double total = 0;
    for (int i = 0; i < count; ++i)
      total += std::pow(sum(classes == i).item<double>() - expected, 2) / expected;
    return total;
  };
  // The limits are those that chance exceeds once in a thousand seeds.
  EXPECT_LT(chi_square(generator.integers(-3, 7, 100'000, {int8}) + 3, 10), 27.9);
  EXPECT_LT(chi_square(generator.integers(0, 1, 100'000, {.dtype = bool_, .endpoint = true}), 2), 10.8);
  // With one word alone, scaling would favour the multiples of 3, and a remainder the lowest third.
  const Array huge = generator.integers(0, std::uint64_t{3} << 62, 100'000, {uint64});
  EXPECT_LT(chi_square(huge % 3, 3), 13.8);
  EXPECT_LT(chi_square(huge >> 62, 3), 13.8);
  const Array all = generator.integers(INT64_MIN, INT64_MAX, 100'000, {.endpoint = true});
  EXPECT_LT(chi_square((all >> 62) + 2, 4), 16.3);
}

TEST(Distributions, NeighboursDrawsSeedsAndChildrenAreUncorrelated) {
  Generator parent = default_rng(4);
  std::vector<Generator> generators = parent.spawn(2);
  generators.insert(generators.end(),
                    {parent.spawn(1)[0], generators[0].spawn(1)[0], default_rng(5), parent});
  std::vector<Array> samples;
  for (Generator& generator : generators)
    for (int draw = 0; draw < 2; ++draw) samples.push_back(generator.standard_normal(50'000));
  eval(samples);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    EXPECT_LT(correlation(samples[i][Slice{1}], samples[i][Slice{0, -1}]), 4);
    for (std::size_t j = 0; j < i; ++j) EXPECT_LT(correlation(samples[i], samples[j]), 4);
  }
}

TEST(Generator, ParametersBroadcast) {
  const Array x = default_rng(6).normal(asarray({0.0, 100.0}), 0.5, Shape{1000, 2});
  EXPECT_THAT(mean(x, {.axis = 0}).to_vector<double>(),
              ::testing::Pointwise(::testing::DoubleNear(0.1), {0.0, 100.0}));
  EXPECT_EQ(default_rng(6).uniform(0, asarray({1, 2, 3})).shape(), Shape{3});
  EXPECT_EQ(default_rng(6).random({0, 3}).shape(), (Shape{0, 3}));
}

TEST(Generator, ACopyRepeatsAndNoSeedDoesNot) {
  Generator original = default_rng();
  original.random();
  Generator twin = default_rng();
  EXPECT_NE(twin.state().key, original.state().key);
  twin = original;
  EXPECT_EQ(twin.random().item<double>(), original.random().item<double>());
}

TEST(Generator, BadArgumentsAreNamedAndUseNoDraw) {
  Generator generator = default_rng(8);
  EXPECT_ERROR(generator.random(3, {int32}), TypeError, "must be a float, not int32");
  EXPECT_ERROR(generator.random(-1), ValueError, "random:");
  EXPECT_ERROR(generator.uniform(2, 1), ValueError, "from 2 to 1");
  EXPECT_ERROR(generator.uniform(0, 1e39, 1, {float32}), ValueError, "finite");
  EXPECT_ERROR(generator.uniform(zeros(3), 1, 1), ValueError, "do not broadcast");
  EXPECT_ERROR(generator.normal(0, -1), ValueError, "negative");
  EXPECT_ERROR(generator.integers(3, 3), ValueError, "[3, 3) is empty");
  EXPECT_ERROR(generator.integers(0, 257, 1, {uint8}), ValueError, "does not fit uint8");
  EXPECT_ERROR(generator.integers(0, 2.5), TypeError, "2.5 is a float");
  EXPECT_ERROR(generator.spawn(-1), ValueError, "negative");
  EXPECT_EQ(generator.state().draws, 0);
}

}  // namespace
}  // namespace twinfold::random
