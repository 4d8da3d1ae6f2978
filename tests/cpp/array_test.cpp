// Views, writes, promotion and errors, through the public API.
#include <cfenv>
#include <cmath>

#include "support/arrays.hpp"

namespace twinfold::testing {
namespace {

class Arrays : public ArrayTest {};
TWINFOLD_ON_EVERY_DEVICE(Arrays);

TEST_P(Arrays, MultiplyAtEveryLength) {
  for (const int length : {1, 3, 63, 64, 65, 1023, 2049, 100003}) {
    std::vector<float> a = awkward_floats(length, 1);
    const std::vector<float> b = awkward_floats(length, 2);
    const Array product = stored(a, length) * stored(b, length);
    std::ranges::transform(a, b, a.begin(), std::multiplies{});
    EXPECT_EQ(bits_of(product), bits_of(a)) << length;
  }
}

TEST_P(Arrays, ViewsOfStoredAndPendingValuesAgree) {
  using View = Array (*)(const Array&);
  const std::vector<View> views{
      [](const Array& x) { return x.T(); },
      [](const Array& x) { return flip(x); },
      [](const Array& x) { return x[{Slice{1, {}, 2}, newaxis, Slice{-2, 0, -3}}]; },
      [](const Array& x) { return reshape(x, {4, 3, 7, 10}); },
      [](const Array& x) { return reshape(x, -1)[(Slice{5, 800, 71})]; },
      [](const Array& x) { return reshape(x.T(), {30, 28}); },
      [](const Array& x) { return broadcast_to(x[3], {2, 70}); }};
  for (const View view : views) {
    const auto make = [] { return counting({12, 70}) * 1000 + counting(70); };
    const Array pending = make(), settled = make();
    eval(settled);
    EXPECT_EQ((view(pending) + 1).to_vector<int>(), (view(settled) + 1).to_vector<int>());
  }
}

TEST_P(Arrays, TransposedOperandsOfAnySize) {
  for (const Shape& shape : std::vector<Shape>{{3, 5}, {64, 64}, {33, 70}, {300, 260}}) {
    const std::int64_t rows = shape[0], columns = shape[1];
    std::vector<int> expected;
    for (int i = 0; i < rows * columns; ++i)
      expected.push_back(static_cast<int>(i + i % columns * rows + i / columns));
    EXPECT_EQ((counting(shape) + counting({columns, rows}).T()).to_vector<int>(), expected)
        << to_string(shape);
  }
}

TEST_P(Arrays, ResultsKeepTheirOperandsOrderInMemory) {
  const Array c = counting({4, 5}), f = counting({5, 4}).T();
  EXPECT_EQ((f * 2).strides(), (Dims{4, 16}));
  EXPECT_EQ((f + counting(5)).strides(), (Dims{4, 16}));
  EXPECT_EQ((f + c).strides(), (Dims{20, 4}));
  EXPECT_EQ((flip(c) * 2).strides(), (Dims{20, 4}));
}

TEST_P(Arrays, OverlappingWritesReadTheOldValues) {
  Array m = counting({3, 3});
  m += m.T();
  EXPECT_ELEMENTS(m, 0, 4, 8, 4, 8, 12, 8, 12, 16);
  const Array x = counting(5);
  x.assign({Slice{1}}, x[(Slice{0, -1})]);
  EXPECT_ELEMENTS(x, 0, 0, 1, 2, 3);
  x.assign(flip(x) * 2 + x);
  EXPECT_ELEMENTS(x, 6, 4, 3, 2, 3);
}

TEST_P(Arrays, AReaderKeepsTheValuesOfItsLine) {
  Array x = counting(4);
  const Array doubled = x * 2, shifted = flip(x) + 1;
  x += 10;
  const Array both = shifted + x;
  x[(Slice{0, 2})] *= 2;
  EXPECT_ELEMENTS(x, 20, 22, 12, 13);
  EXPECT_ELEMENTS(doubled, 0, 2, 4, 6);
  EXPECT_ELEMENTS(both, 14, 14, 14, 14);
}

TEST_P(Arrays, ScalarsAreCopies) {
  const Array z = counting(3);
  const Array first = z[0], second = z[1];
  z.assign({0}, second);
  z.assign({1}, first);
  EXPECT_ELEMENTS(z, 1, 0, 2);
  Array total = sum(z);
  const Array old = total;
  total *= 2;
  EXPECT_ELEMENTS(old, 3);
  EXPECT_ELEMENTS(total, 6);
  EXPECT_ERROR(z[0] += 1, TypeError, "a scalar is a copy");
}

TEST_P(Arrays, NumbersAreWeak) {
  const Array small = astype(counting(2), int8), real = astype(small, float32);
  EXPECT_EQ((small + 1L).dtype(), int8);
  EXPECT_EQ((real * 2.5).dtype(), float32);
  EXPECT_EQ((small * 2.5F).dtype(), float64);
  EXPECT_EQ((small / small).dtype(), float64);
  EXPECT_EQ(sqrt(small).dtype(), float16);
  EXPECT_EQ((small + astype(small, uint8)).dtype(), int16);
  EXPECT_ERROR(small + 300, OverflowError, "add: the integer 300 is out of bounds for int8");
  EXPECT_ELEMENTS(small < 300, 1, 1);
  EXPECT_ELEMENTS(stored<std::int64_t>({-1, INT64_MAX}) < stored<std::uint64_t>({0, 1ULL << 63}), 1, 1);
}

TEST_P(Arrays, CreationFunctions) {
  const CreationOptions here{.device = device()};
  EXPECT_ELEMENTS(arange(10, 0, -3, here), 10, 7, 4, 1);
  EXPECT_ELEMENTS(arange(0.5, 2, 0.5, here), 0.5, 1, 1.5);
  EXPECT_ELEMENTS(linspace(0, 1, 5, {.device = device()}), 0, 0.25, 0.5, 0.75, 1);
  EXPECT_ELEMENTS(eye(2, 3, 1, here), 0, 1, 0, 0, 0, 1);
  EXPECT_EQ(arange(3, 3, 1, here).size(), 0);
}

TEST_P(Arrays, AssignmentCrossesDevicesAndLayouts) {
  const Array here = zeros({3, 4}, {.device = device()});
  here.assign({Slice{}, Slice{0, {}, 2}}, reshape(arange(6, {.device = cpu}), {2, 3}).T());
  EXPECT_ELEMENTS(here, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5, 0);
  std::vector<float> host(4, -1);
  view(host).assign({Slice{2, {}, -1}}, here[{Slice{}, 2}]);
  EXPECT_THAT(host, ::testing::ElementsAre(5, 4, 3, -1));
}

TEST_P(Arrays, MistakesAreNamedAtTheirLine) {
  Array x = counting({3, 4});
  EXPECT_ERROR(x + counting(5), ValueError, "add: shapes (3, 4) and (5,) do not broadcast");
  EXPECT_ERROR(x[3], IndexError, "3 is out of bounds for axis 0 with size 3");
  EXPECT_ERROR(x += 0.5, TypeError, "add: cannot put a float64 result into a int32 array");
  EXPECT_ERROR(astype(x, float32) & 1, TypeError, "bitwise_and: not defined for float32");
  EXPECT_ERROR(broadcast_to(x, {2, 3, 4}).assign(0), ValueError, "read-only");
  EXPECT_ERROR(reshape(x, {5, -1}), ValueError, "cannot become (5, -1)");
  EXPECT_ERROR(zeros({1L << 40, 1L << 40}), ValueError, "too big");
  EXPECT_ERROR(pow(x, x - 1), ValueError, "negative integer powers");
  EXPECT_ERROR(Array().size(), ValueError, "refers to nothing");
  if (!device().is_cpu()) {
    EXPECT_ERROR(x + zeros(4, {.device = cpu}), ValueError, "move one with to_device");
  }
  EXPECT_ELEMENTS(sum(x), 66);
}

TEST_P(Arrays, RunningOutOfMemorySpoilsOnlyWhatDependsOnIt) {
  Array x = counting(4);
  const Array huge = broadcast_to(x, {1L << 46, 4}) * 2;
  EXPECT_THROW(eval(huge), MemoryError);
  EXPECT_ELEMENTS(huge[5], 0, 2, 4, 6);
  x += 1;
  EXPECT_ELEMENTS(x, 1, 2, 3, 4);
  EXPECT_THROW(eval(huge[5] + 1), MemoryError);
}

TEST_P(Arrays, RankThirtyTwo) {
  Shape shape = Shape::filled(max_rank, 1);
  for (int axis = 0; axis < max_rank; axis += 3) shape[axis] = 2;
  const Array x = counting(shape);
  EXPECT_ELEMENTS(sum(flip(x) * 3 + x), 4 * 2047 * 1024);
  EXPECT_ELEMENTS(sum(x.T() - copy(x).T()), 0);
  EXPECT_ERROR(x[newaxis], ValueError, "at most 32 dimensions");
}

TEST(FloatMode, OfTheCallerChangesNothing) {
  const auto thirds = [] { return bits_of(linspace(0, 1, 7, {.dtype = float32, .device = cpu}) / 3 * 0.1); };
  const std::vector<std::uint32_t> expected = thirds();
  std::fesetround(FE_UPWARD);
  const std::vector<std::uint32_t> found = thirds();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace twinfold::testing
