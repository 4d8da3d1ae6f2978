#include "runtime/kernel_cache.hpp"

#include "ledger_backend.hpp"
#include "sandbox.hpp"

namespace twinfold::testing {
namespace {

/// Whether the kernel had to be built.
bool misses(Device device, const std::string& key) {
  bool built = false;
  runtime::find_kernel(device, key, [&] {
    built = true;
    return ir::Program{};
  });
  return built;
}

TEST(KernelCache, BuildsOnceForEachDeviceAndKey) {
  in_new_process([] {
    const Device first = new_gpu(), second = new_gpu();
    for (const bool is_new : {true, false}) {
      EXPECT_EQ(misses(first, "a"), is_new);
      EXPECT_EQ(misses(first, "b"), is_new);
      EXPECT_EQ(misses(second, "a"), is_new);
    }
  });
}

TEST(KernelCache, RemembersNoFailure) {
  in_new_process([] {
    const Device gpu = new_gpu();
    EXPECT_THROW(runtime::find_kernel(gpu, "a", []() -> ir::Program { throw std::bad_alloc(); }),
                 std::bad_alloc);
    EXPECT_TRUE(misses(gpu, "a"));
  });
}

TEST(KernelCache, DropsWhatHasGoneLongestWithoutUse) {
  in_new_process([] {
    const Device gpu = new_gpu();
    for (std::size_t index = 0; index < runtime::max_cached_kernels; ++index)
      misses(gpu, std::to_string(index));
    EXPECT_FALSE(misses(gpu, "0"));
    EXPECT_TRUE(misses(gpu, "one too many"));
    EXPECT_FALSE(misses(gpu, "0"));
    EXPECT_FALSE(misses(gpu, "2"));
    EXPECT_TRUE(misses(gpu, "1"));
  });
}

}  // namespace
}  // namespace twinfold::testing
