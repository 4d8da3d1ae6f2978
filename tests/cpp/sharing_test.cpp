// Memory that others can touch: wrapped buffers, exports and fused calls.
#include <Eigen/Core>
#include <numeric>

#include "support/arrays.hpp"

namespace twinfold::testing {
namespace {

using ::testing::ElementsAre;

/// The device is the one through which the fused calls send their host arrays.
class Sharing : public ArrayTest {};
TWINFOLD_ON_EVERY_DEVICE(Sharing);

TEST(Wrapped, IsReadAndWrittenAtItsLine) {
  std::vector<float> host{1, 2, 3};
  Array wrapped = view(host);
  const Array tens = wrapped * 10, total = sum(wrapped), mixed = zeros({4, 3}, {.device = cpu}) + wrapped;
  host[0] = 7;
  wrapped += 1;
  EXPECT_THAT(host, ElementsAre(8, 3, 4));
  EXPECT_ELEMENTS(tens, 10, 20, 30);
  EXPECT_ELEMENTS(total, 6);
  EXPECT_ELEMENTS(mixed[3], 1, 2, 3);
}

TEST(Wrapped, OverlappingBuffersActAsOne) {
  std::vector<int> host(1000);
  std::ranges::iota(host, 0);
  view(host.data() + 1, 999) += view(host.data(), 999);
  EXPECT_EQ(host[999], 999 + 998);
  EXPECT_EQ(host[500], 500 + 499);
}

TEST(Wrapped, ConstMemoryIsReadOnly) {
  const std::vector<int> host{1};
  EXPECT_ERROR(view(host).assign(2), ValueError, "assign: the destination is read-only");
}

TEST(Wrapped, ItsOwnerLastsAsLongAsAnyView) {
  auto owner = std::make_shared<int>(5);
  const std::weak_ptr<int> watch = owner;
  int* data = owner.get();
  Array part = view(data, 1, {.owner = std::move(owner)})[Slice{}];
  EXPECT_FALSE(watch.expired());
  part = {};
  EXPECT_TRUE(watch.expired());
}

TEST(Wrapped, ABlockOfAnEigenMatrixIsViewedInPlace) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(5, 4);
  auto block = matrix.block(1, 2, 3, 2);
  Array x = view(block.data(), {3, 2}, {.byte_strides = Dims{4 * block.rowStride(), 4 * block.colStride()}});
  x *= arange(2, 4, 1, {.dtype = float32, .device = cpu});
  EXPECT_EQ(&HostAccess<float>(x)(2, 1), &matrix(3, 3));
  EXPECT_EQ(matrix(3, 3), 3);
  EXPECT_EQ(matrix.sum(), 29);
}

TEST(Exports, SettleReadersAndSeeLaterWrites) {
  Array t = arange(3, {.dtype = int32, .device = cpu}) + 1;
  const Array tens = t * 10;
  {
    const Export guard(t);
    auto* elements = static_cast<int*>(guard.data());
    elements[0] = 7;
    t += 1;
    EXPECT_THAT(std::vector(elements, elements + 3), ElementsAre(8, 3, 4));
  }
  EXPECT_ELEMENTS(tens, 10, 20, 30);
  EXPECT_EQ(count(&Stats::launches, [&] { t += 1; }), 0);
}

TEST_P(Sharing, AnyAlignmentPitchAndByteOrder) {
  alignas(16) std::array<unsigned char, 1024> bytes{};
  const std::array<unsigned char, 8> big_endian{0x3f, 0xc0, 0, 0, 0xc0, 0, 0, 0};
  std::memcpy(&bytes[1], big_endian.data(), 4);
  std::memcpy(&bytes[514], &big_endian[4], 4);
  const Array x = view(&bytes[1], float32, 2, {.byte_strides = 513, .byte_swapped = true});
  fuse([](Array y) { y += 1; }, device())(x);
  EXPECT_ELEMENTS(x, 2.5, -1);
  EXPECT_EQ(bytes[1], 0x40);
}

TEST_P(Sharing, AFusedCallWritesStraightIntoTheCallersMemory) {
  std::vector<float> a = awkward_floats(5000, 1), b = awkward_floats(5000, 2), product(5000);
  const auto multiply =
      fuse([](const Array& dest, const Array& x, const Array& y) { dest.assign(x * y + 1); }, device());
  EXPECT_EQ(count(&Stats::launches, [&] { multiply(view(product), view(a), view(b)); }), 1);
  std::ranges::transform(a, b, a.begin(), [](float x, float y) { return x * y + 1; });
  EXPECT_EQ(bits_of(product), bits_of(a));
}

TEST_P(Sharing, AliasedArguments) {
  const auto add_twice = fuse(
      [](Array d, const Array& s) {
        d += s;
        d += s;
      },
      device());
  std::vector<int> a{1, 2}, b{10, 20};
  add_twice(view(a), view(b));
  EXPECT_THAT(a, ElementsAre(21, 42));
  add_twice(view(b), view(b));
  EXPECT_THAT(b, ElementsAre(40, 80));
}

TEST_P(Sharing, AGlobalSeesTheWritesToAnArgument) {
  std::vector<int> host{1, 2};
  const Array global = view(host);
  const auto formula = [&](Array x) {
    const Array before = x * 1;
    x += 10;
    const Array seen = global * 1;
    global.assign(0);
    return std::tuple{before, seen, x + 5};
  };
  const auto [before, seen, after] = fuse(formula, device())(view(host));
  EXPECT_ELEMENTS(before, 1, 2);
  EXPECT_ELEMENTS(seen, 11, 12);
  EXPECT_ELEMENTS(after, 5, 5);
}

TEST_P(Sharing, WhatEscapesAThrowingCallIsSettled) {
  std::vector<int> host{1, 2};
  std::vector<Array> saved;
  const auto formula = [&](Array x) {
    saved.push_back(x * 2);
    x += 1;
    saved.push_back(x * 2);
    throw std::runtime_error("stop");
  };
  EXPECT_THROW(fuse(formula, device())(view(host)), std::runtime_error);
  EXPECT_THAT(host, ElementsAre(2, 3));
  host = {0, 0};
  EXPECT_ELEMENTS(saved[0], 2, 4);
  EXPECT_ELEMENTS(saved[1], 4, 6);
}

TEST_P(Sharing, AnOutputThatDoesNotFitLeavesTheWritesDone) {
  std::vector<int> host{1, 2};
  const auto formula = [](Array x) {
    const Array huge = broadcast_to(x, {1L << 46, 2}) * 2;
    x += 1;
    return huge;
  };
  EXPECT_THROW(fuse(formula, device())(view(host)), MemoryError);
  EXPECT_THAT(host, ElementsAre(2, 3));
}

TEST_P(Sharing, NestedCallsFuseTogether) {
  std::vector<int> host{1, 2};
  const auto inner = fuse([](const Array& x) { return x * x; });
  const auto outer =
      fuse([&](const std::vector<Array>& xs) { return inner(xs[0]) + inner(xs[0] + 1); }, device());
  Array result;
  EXPECT_EQ(count(&Stats::launches, [&] { result = outer(std::vector{view(host)}); }), 1);
  EXPECT_ELEMENTS(result, 5, 13);
}

}  // namespace
}  // namespace twinfold::testing
