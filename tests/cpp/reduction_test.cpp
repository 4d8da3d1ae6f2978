// Reductions and products, against the definition of the order.
#include <cmath>

#include "support/arrays.hpp"

namespace twinfold::testing {
namespace {

class Reductions : public ArrayTest {};
TWINFOLD_ON_EVERY_DEVICE(Reductions);

/// The sums along one axis, from the elements in C order.
std::vector<float> reference_sums(const Array& x, int axis) {
  const std::vector<float> elements = moveaxis(x, axis, -1).to_vector<float>();
  const std::int64_t length = x.shape()[axis];
  std::vector<float> sums;
  for (auto row = elements.begin(); row != elements.end(); row += length)
    sums.push_back(pairwise_sum({row, row + length}));
  return sums;
}

TEST_P(Reductions, OneRowOfAnyLengthKeepsTheOrder) {
  for (const int length : {1, 2, 3, 7, 31, 32, 33, 255, 257, 1000, 4097, 16384, 16385, 70001, 300007}) {
    const Array x = random(length, length);
    EXPECT_EQ(bits_of(sum(x)), bits_of(reference_sums(x, 0))) << length;
  }
}

TEST_P(Reductions, EachAxisOfAnyShapeKeepsTheOrder) {
  for (const Shape& shape : std::vector<Shape>{{5, 3},
                                               {3001, 3},
                                               {3, 3001},
                                               {1001, 7},
                                               {300, 20},
                                               {130, 64},
                                               {67, 301},
                                               {37, 1024},
                                               {9, 5000},
                                               {17, 16390},
                                               {2, 70001},
                                               {7, 9, 11},
                                               {40, 50, 3},
                                               {3, 70, 40},
                                               {1, 90, 1, 33}})
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Array x = random(shape);
      EXPECT_EQ(bits_of(sum(x, {.axis = axis})), bits_of(reference_sums(x, axis)))
          << to_string(shape) << " along " << axis;
    }
}

TEST_P(Reductions, TheOrderDoesNotDependOnTheLayout) {
  const Array base = random({150, 202});
  for (const Array& x :
       {base.T(), flip(base), base[{Slice{1, {}, 3}, Slice{1, {}, 2}}], base[{Slice{}, Slice{1, 4}}],
        broadcast_to(base[0], {70, 202}), base[{Slice{}, Slice{0, 200}}]})
    for (const int axis : {0, 1})
      EXPECT_EQ(bits_of(sum(x, {.axis = axis})), bits_of(reference_sums(x, axis))) << to_string(x.strides());
}

TEST_P(Reductions, SeveralAxesGoOneAtATimeTheLastFirst) {
  for (const Shape& shape : std::vector<Shape>{{301, 77}, {5001, 3}, {3, 5001}})
    for (const Array& x : {random(shape), random(shape).T()})
      EXPECT_EQ(bits_of(sum(x)), bits_of({pairwise_sum(reference_sums(x, 1))})) << to_string(x.shape());
}

TEST_P(Reductions, ASumOfNegativeZerosIsPositive) {
  for (const int length : {1, 2, 3, 64}) {
    const Array x = full({5, length}, -0.0F, {.dtype = float32, .device = device()});
    EXPECT_THAT(bits_of(sum(x, {.axis = 1})), ::testing::Each(0));
    EXPECT_THAT(bits_of(sum(x.T(), {.axis = 0})), ::testing::Each(0));
  }
}

TEST_P(Reductions, NanWinsAndZerosAreOrdered) {
  for (const DType dtype : {float16, float32, float64}) {
    const Array x = astype(stored<float>({2, 9, NAN, -4, NAN}), dtype),
                zeros = astype(stored<float>({0, -0.0F, 0}), dtype);
    EXPECT_ELEMENTS(isnan(max(x)) & isnan(min(x)), 1);
    EXPECT_ELEMENTS(argmax(x), 2);
    EXPECT_ELEMENTS(argmin(x), 2);
    EXPECT_ELEMENTS(signbit(min(zeros)), 1);
    EXPECT_ELEMENTS(signbit(max(zeros)), 0);
    EXPECT_ELEMENTS(argmin(zeros), 1);
  }
}

TEST_P(Reductions, PositionsAreTheFirstInCOrder) {
  for (const DType dtype : {int8, uint16, int32, int64, float64}) {
    const Array x = astype(counting({60, 50}) * 7 % 101, dtype);
    EXPECT_ELEMENTS(argmax(x), 72);
    EXPECT_ELEMENTS(argmin(x[{Slice{1}}]), 51);
    EXPECT_ELEMENTS(argmax(x, {.axis = 1})[(Slice{0, 2})], 43, 22);
  }
}

TEST_P(Reductions, EmptyAxesGiveTheIdentityOrAnError) {
  const Array none = zeros({0, 3}, {.dtype = float32, .device = device()});
  EXPECT_ELEMENTS(sum(none, {.axis = 0}), 0, 0, 0);
  EXPECT_ELEMENTS(prod(none), 1);
  EXPECT_ELEMENTS(all(none), 1);
  EXPECT_EQ(max(none, {.axis = 1}).shape(), Shape{0});
  EXPECT_ELEMENTS(matmul(none.T(), matmul(none, ones(3, {.dtype = float32, .device = device()}))), 0, 0, 0);
  EXPECT_ERROR(max(none), ValueError, "max: axes (0, 1) of shape (0, 3) have no elements");
  EXPECT_ERROR(sum(none, {.axis = 2}), AxisError, "sum: axis 2 is out of bounds");
}

TEST_P(Reductions, AccumulatorsHaveTheStatedDTypes) {
  const Array hundreds = full({1, 2}, 100, {.dtype = int8, .device = device()});
  EXPECT_ELEMENTS(matmul(hundreds, ones(2, {.dtype = int8, .device = device()})), -56);
  EXPECT_ELEMENTS(sum(hundreds), 200);
  EXPECT_ELEMENTS(matmul(astype(stored({300, -300}), float16), astype(stored({300, 300}), float16)), 0);
  EXPECT_ELEMENTS(mean(full(1000, 100, {.dtype = float16, .device = device()})), 100);
}

TEST_P(Reductions, StatisticsFollowTheirFormulas) {
  const Array x = stored<double>({1, -2, 2, 0, 4});
  EXPECT_ELEMENTS(mean(x), 1);
  EXPECT_ELEMENTS(var(x), 4);
  EXPECT_ELEMENTS(var(x, {}, 1), 5);
  EXPECT_ELEMENTS(stddev(x), 2);
  EXPECT_ELEMENTS(vector_norm(x), 5);
  EXPECT_ELEMENTS(vector_norm(x, {}, 1), 9);
  EXPECT_ELEMENTS(vector_norm(x, {}, HUGE_VAL), 4);
  EXPECT_ELEMENTS(count_nonzero(x), 4);
}

TEST_P(Reductions, RowFusionKeepsTheBits) {
  for (const Shape& shape :
       std::vector<Shape>{{700, 3}, {301, 20}, {263, 256}, {101, 1001}, {21, 4096}, {5, 16384}, {3, 70000}}) {
    const Array a = random(shape), x = random(shape[1], 2);
    const Array fused = matmul(a.T(), matmul(a, x));
    eval(fused);
    const Array rows = stored(reference_sums(a * x, 1), shape[0]);
    EXPECT_EQ(bits_of(fused), bits_of(reference_sums(a.T() * rows, 1))) << to_string(shape);
  }
}

TEST_P(Reductions, RowsAreReadOnceWhateverFollowsTheirReduction) {
  const Array a = random({40, 300}), x = random(300, 2);
  const ReductionOptions rows{.axis = 1, .keepdims = true};
  const auto launches = [](const auto& formula) { return count(&Stats::launches, [&] { eval(formula()); }); };
  const auto product = [&] { return matmul(a.T(), 1 / (1 + square(matmul(a, x))) - 1); };
  const auto normalised = [&] {
    const Array shifted = sqrt(abs(a - max(a, rows)));
    return shifted / sum(shifted, rows);
  };
  const auto standardised = [&] { return (a - mean(a, rows)) / stddev(a, rows); };
  const auto range = [&] { return max(a, {.axis = 0}) - min(a, {.axis = 0}); };
  EXPECT_EQ(launches(product), 1);
  EXPECT_EQ(launches(normalised), 1);
  EXPECT_EQ(launches(standardised), 1);
  EXPECT_EQ(launches(range), 2);
}

TEST_P(Reductions, MatrixProductsAreSumsOfRoundedProducts) {
  for (const Shape& sizes : std::vector<Shape>{{2, 3, 4}, {33, 70, 45}, {5, 300, 3}, {130, 17, 140}}) {
    const Array a = random({sizes[0], sizes[1]}), b = random({sizes[1], sizes[2]}, 2);
    const std::vector<std::uint32_t> expected = bits_of(reference_sums(expand_dims(a, -1) * b, 1));
    EXPECT_EQ(bits_of(matmul(a, b)), expected) << to_string(sizes);
    EXPECT_EQ(bits_of(matmul(a, ascontiguousarray(b.T()).T())), expected) << to_string(sizes);
    EXPECT_EQ(bits_of(tensordot(a, b, 1)), expected) << to_string(sizes);
  }
  EXPECT_ERROR(matmul(random({2, 3}), random({2, 3})), ValueError,
               "matmul: shapes (2, 3) and (2, 3) do not match");
}

}  // namespace
}  // namespace twinfold::testing
