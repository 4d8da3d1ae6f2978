// Many threads in the library at once. These are also what ThreadSanitizer has to look at.
#include <barrier>
#include <numeric>
#include <thread>

#include "sandbox.hpp"
#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr int thread_count = 6;

/// Calls `body` on many threads, each with its own number, starting together.
void on_many_threads(const std::function<void(int)>& body) {
  std::barrier start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread)
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      body(thread);
    });
}

std::int64_t total_of(const Array& x) { return sum(x).item<std::int64_t>(); }

class Threads : public testing::OnEveryDevice {
 protected:
  /// Enough for a CPU to share among its threads, and to leave to the background.
  const std::int64_t length = is_simulated() ? 500 : 400'000;
  /// Of the numbers below `length`.
  const std::int64_t total = length * (length - 1) / 2;

  Array counting() const { return arange(length, {.device = device()}); }
};
TWINFOLD_ON_EVERY_DEVICE(Threads);

TEST_P(Threads, ShareInputsPlansAndPools) {
  const Numbers host(length, 1);
  const Array shared = ones(length, {int64, device()}), counter = zeros(3, {int64, device()});
  const auto scaled_sum = fuse([](const Array& x, int k) { return sum(x * k); }, device());
  on_many_threads([&](int) {
    for (int k = 0; k < 10; ++k) {
      counter += 1;
      const auto future = scaled_sum.submit(view(host), k);
      EXPECT_EQ(scaled_sum(shared, k).item<std::int64_t>(), k * length);
      EXPECT_EQ(future.result().item<std::int64_t>(), k * length);
    }
  });
  EXPECT_EQ(min(counter).item<int>(), 10 * thread_count);
}

TEST_P(Threads, EvaluateOnePendingValue) {
  for (int k = 0; k < 5; ++k) {
    const Array pending = counting() * k;
    on_many_threads([&](int thread) {
      switch (thread % 3) {
        case 0:
          EXPECT_EQ(pending.to_vector<std::int64_t>().back(), (length - 1) * k);
          break;
        case 1:
          EXPECT_EQ(total_of(pending[Slice{.step = -1}]), total * k);
          break;
        default:
          EXPECT_THAT(explain(pending + 1), ::testing::StartsWith("on "));
          release_memory();
          EXPECT_EQ(total_of(pending.to_device(cpu)), total * k);
      }
    });
  }
}

TEST_P(Threads, WriteTheirOwnArraysAndTheirOwnRowsOfOne) {
  const Array shared = counting(), table = zeros({thread_count, length}, {int64, device()});
  on_many_threads([&](int thread) {
    const Array own = zeros(length, {int64, device()}), row = table[thread];
    Numbers wrapped(length);
    for (int turn = 1; turn <= 4; ++turn) {
      own += shared;
      own.assign(own[Slice{.step = -1}]);
      row += thread;
      view(wrapped).assign(own);
      EXPECT_EQ(std::reduce(wrapped.begin(), wrapped.end()), turn * total);
      EXPECT_EQ(total_of(row), std::int64_t{turn} * thread * length);
    }
  });
}

TEST_P(Threads, FuseAndSubmitWritesOverTheirOwnMemory) {
  const Numbers ones(length, 1);
  const Array shared = view(ones);
  const auto step = fuse([](const Array& x, const Array& y) { x.assign(x * 2 + y); }, device());
  on_many_threads([&](int thread) {
    Numbers own(length, thread);
    const auto first = step.submit(view(own), shared), second = step.submit(view(own), shared);
    step(view(own), shared);
    when_all(first, second).wait();
    EXPECT_EQ(std::ranges::count(own, 8 * thread + 7), length);
  });
}

TEST_P(Threads, WaitForOneFutureAndBuildOnIt) {
  const auto add_up = fuse([](const Array& x) { return sum(x); }, device());
  const Array shared = counting();
  for (int k = 0; k < 5; ++k) {
    const auto future = add_up.submit(shared * k);
    on_many_threads([&](int thread) {
      const auto later = future.then([=](const Array& x) { return (x + thread).item<std::int64_t>(); });
      EXPECT_EQ(std::get<1>(when_all(future, later).result()), total * k + thread);
    });
  }
}

TEST_P(Threads, SortAndIndexOneArray) {
  const Array backwards = (length - 1) - counting();
  on_many_threads([&](int thread) {
    const Array order = thread % 2 == 0 ? argsort(backwards) : sort(backwards, {.descending = true});
    EXPECT_EQ(total_of(backwards[order] == counting()), length);
    EXPECT_EQ(backwards[backwards < thread].size(), thread);
    const Array own = zeros(length, {int64, device()});
    own.assign({backwards}, counting());
    EXPECT_EQ(total_of(own == backwards), length);
    EXPECT_EQ(cumulative_sum(backwards)[-1].item<std::int64_t>(), total);
  });
}

TEST_P(Threads, DrawFromOneGenerator) {
  auto shared = random::default_rng(1), alone = shared;
  std::vector<double> drawn(thread_count), expected(thread_count);
  const auto draw = [](auto& generator) {
    return generator.random({}, {.device = device()}).template item<double>();
  };
  on_many_threads([&](int thread) { drawn[thread] = draw(shared); });
  std::ranges::generate(expected, [&] { return draw(alone); });
  EXPECT_THAT(drawn, ::testing::UnorderedElementsAreArray(expected));
}

TEST_P(Threads, FailWithoutHarmingEachOther) {
  const Array shared = counting();
  on_many_threads([&](int) {
    EXPECT_THROW(eval(shared + ones({1 << 30, 1}, {int64, device()})), MemoryError);
    EXPECT_THROW(shared[shared + 1], IndexError);
    EXPECT_EQ(total_of(shared), total);
  });
}

TEST_P(Threads, StartTheDeviceAndCompileForTheFirstTime) {
  testing::in_new_process([&] {
    on_many_threads([&](int thread) {
      // One kernel that they all want, and one of each thread's own.
      EXPECT_EQ(total_of(counting()), total);
      Array x = counting();
      for (int step = 0; step <= thread; ++step) x = -x;
      const auto future = fuse([](const Array& a) { return sum(a); }).submit(x);
      EXPECT_EQ(future.result().item<std::int64_t>(), thread % 2 == 0 ? -total : total);
    });
  });
}

}  // namespace
}  // namespace twinfold
