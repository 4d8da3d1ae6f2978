#include <gtest/gtest.h>

#include <Eigen/Core>

#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

TEST(Interop, ABlockOfAnEigenMatrixIsViewedInPlace) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(5, 4);
  auto block = matrix.block(1, 2, 3, 2);
  Array x = view(block.data(), {3, 2}, {.byte_strides = Dims{4 * block.rowStride(), 4 * block.colStride()}});
  x *= arange(2, 4, 1, {.dtype = float32, .device = cpu});
  EXPECT_EQ(&HostAccess<float>(x)(2, 1), &matrix(3, 3));
  EXPECT_EQ(matrix(3, 3), 3);
  EXPECT_EQ(matrix.sum(), 29);
}

TEST(Interop, ARawKernelWritesIntoAVector) {
  const RawFunction fill =
      RawModule("__global__ void fill(int* x, int by) { x[threadIdx.x] = threadIdx.x * by; }")
          .get_function("fill");
  std::vector<int> xs(3);
  fill({Out(view(xs)), 2}, {.block = 3});
  EXPECT_EQ(xs, (std::vector{0, 2, 4}));
  fill.submit({view(xs), 5}, {.block = 3}).wait();
  // Long enough that this thread goes to sleep, and the library must wake it.
  RawModule("__global__ void spin() { for (volatile int i = 0; i < 50000000;) i = i + 1; }")
      .get_function("spin")
      .submit({}, {})
      .wait();
  EXPECT_EQ(xs, (std::vector{0, 5, 10}));
}

TEST(Compare, ReportsOnEveryDevice) {
  const Comparison comparison =
      compare([](const Array& a, const Array& b) { return a * b; }, ones(9), ones(9));
  ASSERT_EQ(comparison.size(), devices().size());
  EXPECT_EQ(comparison.back().differing, 0);
  EXPECT_DOUBLE_EQ(comparison[0].bytes_per_second * comparison[0].seconds, 3 * 9 * 8);
}

}  // namespace
}  // namespace twinfold
