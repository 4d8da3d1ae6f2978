// What every backend promises.
#include "runtime/backend.hpp"

#include <thread>

#include "multiply_program.hpp"
#include "runtime/counters.hpp"
#include "runtime/kernel_cache.hpp"
#include "sandbox.hpp"
#include "support/devices.hpp"

namespace twinfold::testing {
namespace {

using runtime::counters;

class Backend : public OnEveryDevice {};
TWINFOLD_ON_EVERY_DEVICE(Backend);

TEST_P(Backend, DescribesItsMachine) {
  const Machine& machine = runtime::backend(device()).machine();
  EXPECT_EQ(machine.is_gpu, !device().is_cpu());
  EXPECT_GE(machine.processors, 1);
  EXPECT_GT(machine.cache_bytes, 0);
  EXPECT_NE(describe(device()), "");
  EXPECT_THAT(devices(), ::testing::Contains(device()));
}

TEST_P(Backend, RunsEveryGroupOnce) {
  const auto kernel = compile_multiply(device());
  for (const bool parallel : {false, true})
    for (const int count : {0, 256, 768, 256 * 257})
      EXPECT_TRUE(squares_correctly(device(), *kernel, count, parallel ? 0.3F : 0.7F, parallel)) << count;
}

TEST_P(Backend, GivesAKernelLargeScratch) {
  // More than a GPU allows without being asked, and more than a CPU thread's stack.
  const auto kernel = compile_multiply(device(), device().is_cpu() ? 20 << 20 : 64 << 10);
  EXPECT_TRUE(squares_correctly(device(), *kernel));
}

TEST_P(Backend, ServesManyThreadsAtOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller)
    callers.emplace_back([caller] {
      for (int turn = 0; turn < 50; ++turn) {
        const auto kernel = runtime::find_kernel(device(), "test: shared by threads", [] {
          return multiply_program(runtime::backend(device()).machine());
        });
        EXPECT_TRUE(squares_correctly(device(), *kernel, 1024, static_cast<float>(100 * caller + turn)));
      }
    });
}

TEST_P(Backend, CountsItsWork) {
  const std::int64_t kernels = counters.compiles + counters.disk_hits, launches = counters.launches,
                     allocations = counters.allocations, in_use = counters.bytes_in_use,
                     uploaded = counters.bytes_uploaded, downloaded = counters.bytes_downloaded;
  ASSERT_TRUE(squares_correctly(device(), *compile_multiply(device()), 1024));
  const int copied = device().is_cpu() ? 0 : 4096;
  EXPECT_EQ(counters.compiles + counters.disk_hits, kernels + 1);
  EXPECT_EQ(counters.launches, launches + 1);
  EXPECT_EQ(counters.allocations, allocations + 2);
  EXPECT_EQ(counters.bytes_in_use, in_use);
  EXPECT_EQ(counters.bytes_uploaded, uploaded + copied);
  EXPECT_EQ(counters.bytes_downloaded, downloaded + copied);
}

TEST_P(Backend, AllocatesAlignedMemoryOfAnySize) {
  for (const std::size_t bytes : {0, 1, 65, 5000, (2 << 20) - 1, (2 << 20) + 1, 33 << 20}) {
    const runtime::Memory memory = runtime::allocate(device(), bytes);
    ASSERT_NE(memory.data(), nullptr);
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(memory.data()) % 64, 0);
    const std::vector sent(bytes, std::byte{7});
    std::vector<std::byte> received(bytes);
    runtime::backend(device()).upload(memory.data(), sent.data(), bytes);
    runtime::backend(device()).download(received.data(), memory.data(), bytes);
    EXPECT_TRUE(received == sent) << bytes;
  }
  runtime::release_cached_memory();
  EXPECT_EQ(counters.bytes_cached, 0);
}

TEST_P(Backend, RefusesAbsurdSizesAndCarriesOn) {
  for (const std::size_t bytes : {runtime::backend(device()).capacity() + 1, 1UZ << 62, SIZE_MAX})
    EXPECT_THAT([&] { runtime::allocate(device(), bytes); }, fails_with<MemoryError>(device().name()));
  EXPECT_TRUE(squares_correctly(device(), *compile_multiply(device())));
}

TEST_P(Backend, LetsMemoryAndKernelsOutliveMain) {
  in_new_process([] {
    // Made before the runtime's own state, so destroyed after anything of the runtime's would be.
    static struct Global {
      runtime::Memory memory;
      std::unique_ptr<runtime::Kernel> kernel;
    } global;
    global.memory = runtime::allocate(device(), 1 << 20);
    global.kernel = compile_multiply(device());
    EXPECT_TRUE(squares_correctly(device(), *global.kernel));
  });
}

}  // namespace
}  // namespace twinfold::testing
