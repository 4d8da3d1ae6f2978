// What C++ lets a user write: it means what it would in NumPy, or it is refused.
#include <sstream>
#include <stdfloat>

#include "sandbox.hpp"
#include "support/arrays.hpp"

namespace twinfold::testing {
namespace {

template <class Key>
concept Indexes = requires(Array x, Key key) { x[key]; };
template <auto number>
concept IsKeepdims = requires(Array x) { sum(x, {0, number}); };

static_assert(Indexes<int> && !Indexes<bool>);
static_assert(IsKeepdims<true> && !IsKeepdims<1>);
#ifdef __STDCPP_BFLOAT16_T__
static_assert(Element<std::float16_t> && !Element<std::bfloat16_t>);
#endif

TEST(Spelling, AWriteToATemporaryCopyIsRefused) {
  const Array x = arange(5, {.device = cpu});
  const auto is_refused = fails_with<TypeError>("temporary copy", "x.assign({indices}, source)");
  EXPECT_THAT([&] { x[x > 2] += 10; }, is_refused);
  EXPECT_THAT([&] { x[x > 2].assign(0); }, is_refused);
  EXPECT_THAT([&] { x[asarray({1, 2}, {.device = cpu})] *= 10; }, is_refused);
  x[Slice{3}] += 10;
  x[Slice{0, 1}].assign(7);
  EXPECT_ELEMENTS(x, 7, 1, 2, 13, 14);
}

TEST(Spelling, ListsOfIndicesAndOfArgumentsKeepTheirArrays) {
  const Array x = arange(5, {.device = cpu});
  const std::vector<Index> indices{x > 2};
  EXPECT_ELEMENTS(x.index(indices), 3, 4);

  std::vector<int> out(2), in{1, 2};
  std::vector<RawArgument> arguments;
  for (std::vector<int>* each : {&out, &in}) arguments.emplace_back(view(*each));
  RawModule("__global__ void k(int* out, const int* in) { out[threadIdx.x] = 2 * in[threadIdx.x]; }")
      .get_function("k")(arguments, {.block = 2});
  EXPECT_EQ(out, (std::vector{2, 4}));
}

TEST(Spelling, AnyFloatTypeHoldsAnItem) {
  const Array x = full({}, 1.5);
  EXPECT_EQ(x.item<const float>(), 1.5F);
  EXPECT_EQ(x.item<const double>(), 1.5);
#ifdef __STDCPP_FLOAT16_T__
  EXPECT_TRUE(x.item<std::float32_t>() == 1.5 && x.item<std::float16_t>() == 1.5);
#endif
}

TEST(Spelling, OptionalAxesTakePlainBraces) {
  std::vector<int> values{0, 1, 2, 3, 4, 5};
  const Array x = view(values.data(), {2, 2}, {.byte_strides = {12, 4}});
  EXPECT_ELEMENTS(sum(x, {.axis = {0, 1}}), 8);
  EXPECT_ELEMENTS(flip(x, {0, 1}), 4, 3, 1, 0);
  EXPECT_EQ(random::default_rng(1).normal(0, 1, {2, 3}).shape()[-1], 3);
  EXPECT_EQ((std::ostringstream() << broadcast_arrays({x[0], x})[0].shape() << x.dtype()).str(),
            "(2, 2)int32");
}

TEST(Spelling, AFusedFunctionMayFillAnEmptyHandle) {
  Array out;
  const auto result = fuse([](const Array& x, Array& twice) {
    twice = x * 2;
    return std::pair{x + 1, Array()};
  })(ones(1), out);
  EXPECT_ELEMENTS(out, 2.0);
  EXPECT_TRUE(result.second.refers_to_nothing());
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST(Spelling, WhatWasMovedFromSaysSo) {
  auto future = fuse([] {}).submit();
  RawModule module("");
  const std::pair taken{std::move(future), std::move(module)};
  EXPECT_THAT([&] { future.done(); }, fails_with<ValueError>("moved from"));
  EXPECT_THAT([&] { module.get_function("k"); }, fails_with<ValueError>("moved from"));
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST(Spelling, AGlobalsDestructorMayDoWhatMainDid) {
  in_new_process([] {
    static const auto work = [] {
      std::vector<int> xs(64);
      RawModule(
          "__global__ void k(int* x) { extern __shared__ int s[]; s[threadIdx.x] = 1; __syncthreads(); "
          "x[threadIdx.x] = s[63 - threadIdx.x]; }")
          .get_function("k")({view(xs)}, {.block = 64, .shared = 256});
      const auto total = fuse([](const Array& x) { return sum(x * 2); })(view(xs));
      if (total.item<int>() != 128) std::cerr << "wrong";
    };
    static const struct Global {
      ~Global() { work(); }
    } global;
    work();
  });
}

}  // namespace
}  // namespace twinfold::testing
