// Raw kernels from C++, and the arrays that they are given. test_raw.py tests the rest.
#include <gtest/gtest.h>

#include "api/raw_staging.hpp"
#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

TEST(Raw, AKernelWritesIntoAVector) {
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

/// What a kernel would be given, which the simulated GPU can show though it runs no raw kernel.
class RawStaging : public testing::OnEveryDevice {
 protected:
  using Passing = raw::Parameter::Passing;

  struct Signature final : raw::Function {
    void launch(const runtime::Geometry&, std::span<std::uint64_t>,
                std::span<const raw::Region>) const override {}
  };

  static Array numbered(Device on) {
    Array whole = empty({4, 6, 8}, {.dtype = int32, .device = on, .memory = MemoryKind::pitched});
    whole.assign(reshape(arange(0, whole.size(), 1, {.device = on}), whole.shape()));
    return whole;
  }

  /// The elements, found as a kernel finds them: from the address and the pitch alone.
  static std::vector<int> read_by_pitch(const Array& given, const std::byte* first) {
    std::vector<int> elements(given.size());
    const std::int64_t columns = given.ndim() > 0 ? given.shape().back() : 1;
    for (std::int64_t row = 0; row * columns < given.size(); ++row)
      runtime::backend(device()).download(reinterpret_cast<std::byte*>(&elements[row * columns]),
                                          first + row * given.pitch(), columns * 4);
    return elements;
  }
};
TWINFOLD_ON_EVERY_DEVICE(RawStaging);

TEST_P(RawStaging, EveryViewArrivesWithItsPitch) {
  const Slice all{}, tail{1}, even{{}, {}, 2}, back{{}, {}, -1};
  for (const Device home : {device(), cpu}) {
    const Array x = numbered(home), plane = x[1];
    EXPECT_EQ(x.pitch(), home.is_cpu() ? 32 : 512);
    const std::vector<Array> views{x,
                                   plane,
                                   plane[2],
                                   plane[{2, 3, ellipsis}],
                                   x[even],
                                   x[back],
                                   x[{all, tail}],
                                   x[{all, even}],
                                   x[{all, 2}],
                                   x[{all, all, tail}],
                                   x[{all, all, even}],
                                   x[{all, all, newaxis}],
                                   plane[back],
                                   plane[{tail, tail}],
                                   plane.T(),
                                   permute_dims(x, {1, 0, 2}),
                                   broadcast_to(plane, x.shape())};
    for (const Array& given : views) {
      for (const auto& [passing, alignment] :
           {std::pair{Passing::const_pointer, 4}, {Passing::const_pointer, 16}, {Passing::pointer, 4}}) {
        SCOPED_TRACE(to_string(given.shape()) + to_string(given.strides()));
        Signature kernel;
        kernel.parameters.push_back({passing, int32, alignment, "x"});
        std::array<api::RawPointer, 1> pointers{{{0, given, true, false}}};
        api::Direct direct(device());
        api::place(pointers, kernel, device(), direct);
        const std::byte* first = direct.read(*pointers[0].passed);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % alignment, 0);
        EXPECT_EQ(read_by_pitch(given, first), given.to_vector<int>());
      }
    }
  }
}

}  // namespace
}  // namespace twinfold
