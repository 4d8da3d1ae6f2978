#include "runtime/cpu/thread_pool.hpp"

#include <barrier>
#include <thread>

#include "sandbox.hpp"

namespace twinfold::testing {
namespace {

/// Returns only if that many threads are inside one task at the same time.
void meet(int threads) {
  std::barrier all_here(threads);
  runtime::run_together(threads, [&] { all_here.arrive_and_wait(); });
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

TEST(ThreadPool, ACallerMayWorkAloneWhileAnotherHasThePool) {
  std::atomic<bool> is_taken = false, is_over = false;
  const std::jthread other([&] {
    runtime::run_together(2, [&] {
      is_taken = true;
      is_taken.notify_all();
      is_over.wait(false);
    });
  });
  is_taken.wait(false);
  std::int64_t count = 0;
  const auto take_all = [&](runtime::Stock& stock) {
    while (const auto run = stock.take()) count += run->end - run->first;
  };
  runtime::share_out(100, 4, take_all, runtime::IfBusy::work_alone);
  EXPECT_EQ(count, 100);
  is_over = true;
  is_over.notify_all();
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
