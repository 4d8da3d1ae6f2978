#include <gtest/gtest.h>

#include "support/simulated_gpu.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

TEST(Compare, ReportsOnEveryDevice) {
  testing::simulated_gpu();
  const Comparison comparison =
      compare([](const Array& a, const Array& b) { return a * b; }, ones(9), ones(9));
  ASSERT_EQ(comparison.size(), devices().size());
  EXPECT_EQ(comparison.back().differing, 0);
  EXPECT_DOUBLE_EQ(comparison[0].bytes_per_second * comparison[0].seconds, 3 * 9 * 8);
}

}  // namespace
}  // namespace twinfold
