#include <barrier>
#include <cfenv>
#include <thread>

#include "multiply_program.hpp"
#include "runtime/counters.hpp"
#include "runtime/cpu/thread_pool.hpp"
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

/// Returns only if that many threads are inside one task at the same time.
void meet(int threads) {
  std::barrier all_here(threads);
  runtime::run_together(threads, [&] { all_here.arrive_and_wait(); });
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

TEST(ThreadPool, RunsATaskOnAllItsThreadsInParentAndForkedChild) {
  in_new_process([] {
    alarm(120);
    for (int turn = 0; turn < 100; ++turn) meet(1 + turn % 5);
    in_forked_children(1, [] { meet(5); });
    meet(5);
  });
}

TEST(ThreadPool, ReturnsOnlyOnceEveryCallHas) {
  for (int turn = 0; turn < 2000; ++turn) {
    std::atomic<int> next = 0, done = 0;
    runtime::run_together(4, [&] {
      while (next++ < 8) {
        std::this_thread::yield();
        ++done;
      }
    });
    ASSERT_EQ(done, 8);
  }
}

TEST(ThreadPool, ThrowsAWorkersExceptionOnTheCallerAndGoesOnWorking) {
  const auto caller = std::this_thread::get_id();
  for (const bool caller_throws : {false, true}) {
    std::barrier all_here(3);
    std::atomic<int> calls = 0;
    const auto task = [&] {
      all_here.arrive_and_wait();
      ++calls;
      if ((std::this_thread::get_id() == caller) == caller_throws) throw ValueError("on purpose");
    };
    EXPECT_THAT([&] { runtime::run_together(3, task); }, fails_with<ValueError>("on purpose"));
    EXPECT_EQ(calls, 3);
    EXPECT_NO_THROW(meet(3));
  }
}

TEST(ThreadPool, SharesOutEachNumberOnce) {
  for (const int count : {0, 1, 3, 10'001})
    for (const int threads : {1, 4})
      for (const int most : {1, 7, count + 1}) {
        std::vector<int> visits(count);
        runtime::share_out(count, threads, [&](runtime::Stock& stock) {
          while (const auto run = stock.take(most)) {
            EXPECT_THAT(run->end - run->first, ::testing::AllOf(::testing::Ge(1), ::testing::Le(most)));
            for (std::int64_t number = run->first; number < run->end; ++number) ++visits.at(number);
          }
        });
        EXPECT_EQ(std::ranges::count(visits, 1), count);
      }
}

TEST(ThreadPool, SharesOutNoMoreAfterAFailure) {
  const auto task = [](runtime::Stock& stock) {
    while (const auto run = stock.take(1))
      if (run->first == 100) throw ValueError("on purpose");
  };
  // The other threads would never get through so many.
  EXPECT_THROW(runtime::share_out(std::int64_t{1} << 60, 4, task), ValueError);
}

}  // namespace
}  // namespace twinfold::testing
