#include <cfenv>
#include <thread>

#include "multiply_program.hpp"
#include "runtime/counters.hpp"
#include "runtime/kernel_cache.hpp"
#include "sandbox.hpp"
#include "twinfold/embedding.hpp"

namespace twinfold::testing {
namespace {

std::ptrdiff_t threads_in_process() {
  const auto threads = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer starts one of its own along with the program's second.
  if (threads > 1) return threads - 1;
#endif
  return threads;
}

TEST(CpuBackend, StartsThreadsOnlyForParallelWork) {
  in_new_process([] {
    setenv("TWINFOLD_THREADS", "3", 1);
    const auto kernel = compile_multiply(cpu);
    EXPECT_TRUE(squares_correctly(cpu, *kernel, 1024, 1, false));
    EXPECT_EQ(threads_in_process(), 1);
    EXPECT_TRUE(squares_correctly(cpu, *kernel));
    EXPECT_EQ(threads_in_process(), 3);
  });
}

TEST(CpuBackend, BlocksOnlyToCompileAndForParallelWork) {
  in_new_process([] {
    static int suspensions = 0, resumptions = 0;
    set_blocking_hooks({[]() -> void* { return &++suspensions; }, [](void*) { ++resumptions; }});
    const auto kernel = compile_multiply(cpu);
    EXPECT_EQ(suspensions, 1);
    EXPECT_TRUE(squares_correctly(cpu, *kernel, 1024, 1, false));
    EXPECT_EQ(suspensions, 1);
    EXPECT_TRUE(squares_correctly(cpu, *kernel));
    EXPECT_EQ(suspensions, 2);
    EXPECT_EQ(resumptions, 2);
  });
}

TEST(CpuBackend, IgnoresTheRoundingModeThatItsThreadsInherit) {
  in_new_process([] {
    setenv("TWINFOLD_THREADS", "4", 1);
    const std::vector<float> values(1 << 22, 1 + 0x1p-23F), nearest(values.size(), 1 + 0x1p-22F);
    std::fesetround(FE_UPWARD);
    const auto kernel = compile_multiply(cpu);
    for (const bool parallel : {false, true}) EXPECT_TRUE(squares(cpu, *kernel, values, parallel) == nearest);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  });
}

TEST(CpuBackend, AlignsLargeBlocksForHugePages) {
  const runtime::Memory memory = runtime::allocate(cpu, 5 << 20);
  EXPECT_EQ(std::bit_cast<std::uintptr_t>(memory.data()) % (2 << 20), 0);
}

TEST(CpuBackend, RunsKernelsFromTheDestructorsOfGlobals) {
  in_new_process([] {
    static struct Global {
      std::unique_ptr<runtime::Kernel> kernel;
      ~Global() {
        if (!squares_correctly(cpu, *kernel)) std::abort();
      }
    } global;
    global.kernel = compile_multiply(cpu);
    EXPECT_TRUE(squares_correctly(cpu, *global.kernel));
  });
}

TEST(CpuBackend, SurvivesAForkWhileAnotherThreadIsUsingIt) {
  in_new_process([] {
    setenv("TWINFOLD_THREADS", "3", 1);
    const auto work = [](int variant) {
      const auto kernel = runtime::find_kernel(cpu, std::to_string(variant), [&] {
        return multiply_program(runtime::backend(cpu).machine(), 64 * (1 + variant));
      });
      EXPECT_TRUE(squares_correctly(cpu, *kernel));
    };
    const std::jthread busy([&](const std::stop_token& stop) {
      for (int turn = 0; !stop.stop_requested(); ++turn) work(turn / 100);
    });
    for (int turn = 0; turn < 10; ++turn)
      in_forked_children(1, [&] {
        work(1000 + turn);
        EXPECT_EQ(threads_in_process(), 3);
      });
  });
}

TEST(CpuBackend, SharesItsDiskCacheBetweenProcesses) {
  in_new_process([] {
    const auto work = [] { EXPECT_TRUE(squares_correctly(cpu, *compile_multiply(cpu))); };
    const auto expect_disk_hits = [&](int hits) {
      in_forked_children(1, [&] {
        work();
        EXPECT_EQ(runtime::counters.disk_hits, hits);
        EXPECT_EQ(runtime::counters.compiles, 1 - hits);
      });
    };
    in_forked_children(8, work);
    expect_disk_hits(1);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(std::getenv("TWINFOLD_CACHE_DIR")))
      if (entry.is_regular_file()) resize_file(entry.path(), entry.file_size() / 2);
    expect_disk_hits(0);
    expect_disk_hits(1);
  });
}

}  // namespace
}  // namespace twinfold::testing
