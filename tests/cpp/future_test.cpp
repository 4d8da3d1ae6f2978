#include <gmock/gmock.h>

#include <numeric>
#include <thread>

#include "sandbox.hpp"
#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using ::testing::Each;

class Futures : public testing::OnEveryDevice {
 protected:
  /// Long enough to go to the background.
  const std::size_t length = is_simulated() ? 5000 : 1 << 21;
};
TWINFOLD_ON_EVERY_DEVICE(Futures);

TEST_P(Futures, ResultsPassThroughThenAndWhenAll) {
  std::vector<int> xs(length, 2), ys(length, 3);
  const auto total = fuse([](const Array& x) { return sum(x * x); }, device());
  const auto to_mean = [&](const Array& x) { return x.item<std::size_t>() / length; };
  const auto both = when_all(total.submit(view(xs)).then(to_mean), total.submit(view(ys)).then(to_mean));
  EXPECT_EQ(both.result(), std::tuple(4, 9));
  EXPECT_TRUE(both.done());
  EXPECT_EQ(when_all(std::vector{both, both}).result().size(), 2);
}

TEST_P(Futures, WritesToOneBufferKeepTheirOrderAndADroppedFutureWaits) {
  std::vector<int> xs(length, 1);
  const auto step = fuse([](const Array& x, int k) { x.assign(x * 2 + k); }, device());
  {
    std::vector<Future<void>> futures;
    futures.reserve(8);
    for (int k = 0; k < 8; ++k) futures.push_back(step.submit(view(xs), k));
    EXPECT_EQ(max(view(xs)).item<int>(), 503);
    futures.push_back(step.submit(view(xs), 1));
  }
  EXPECT_EQ(std::ranges::count(xs, 1007), length);
}

TEST_P(Futures, TheFunctionsErrorGoesToWhoeverWaitsAndItsWritesStand) {
  std::vector<int> xs(length, 1);
  const auto faulty = fuse(
      [](Array x) {
        x += 1;
        return x + zeros(3);
      },
      device());
  const auto future = faulty.submit(view(xs));
  EXPECT_THROW(future.then([](const Array&) { ADD_FAILURE(); }).wait(), ValueError);
  EXPECT_THROW(when_all(future, future).wait(), ValueError);
  EXPECT_EQ(std::ranges::count(xs, 2), length);
}

TEST_P(Futures, ManagedAndPinnedMemoryAreReadyForTheHost) {
  for (const MemoryKind kind : {MemoryKind::managed, MemoryKind::pinned}) {
    Array x = ones({3, 5}, {int32, device(), kind});
    HostAccess<std::int32_t>{x}(2, 1) = 7;
    x *= 2;
    const HostAccess<const std::int32_t> transposed(x.T());
    EXPECT_EQ(transposed(1, 2), 14);
    x += 1;
    EXPECT_EQ(transposed(0, 0), 3);
    EXPECT_THROW(HostAccess<float>{x}, TypeError);
  }
}

TEST_P(Futures, ThatBorrowWaitForTheirCallbacksToo) {
  std::vector<int> xs(length, 1);
  std::atomic<int> seen = 0;
  const auto look = [&](auto&&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    seen += xs.back();
  };
  const auto twice = fuse([](Array x) { return x *= 2; }, device());
  twice.submit(view(xs)).then(look);
  EXPECT_EQ(seen, 2);
  {
    const auto source = twice.submit(view(xs));
    source.then(look);
  }
  EXPECT_EQ(seen, 6);
  when_all(twice.submit(view(xs)), twice.submit(ones(length, {.device = device()}))).then(look);
  EXPECT_EQ(seen, 14);
}

TEST_P(Futures, AreFinishedAtExitBeforeGlobalsAreDestroyed) {
  testing::in_new_process([&] {
    // Made after the first submission, and so destroyed before the exit handler registered then is run.
    fuse([] { return ones(3); }).submit().wait();
    static struct Global {
      std::vector<double> xs;
      std::atomic<bool> was_called_back = false;
      Array resident = ones(100, {.device = device()});
      std::optional<Future<Array>> pending{};
      ~Global() {
        if (!was_called_back || std::ranges::count(xs, 9) != std::ssize(xs)) std::cerr << "left unfinished";
      }
    } global{std::vector<double>(length, 1)};
    const auto step = fuse([](const Array& x) { x.assign(x + 1); }, device());
    // Like those on the stack of a function that calls `exit`, these are never destroyed.
    static auto& futures = *new std::vector<Future<void>>;
    for (int k = 0; k < 8; ++k) futures.push_back(step.submit(view(global.xs)));
    futures.push_back(futures.back().then([] { global.was_called_back = true; }));
    global.pending = fuse([](const Array& x) { return x * 2; }).submit(global.resident);
  });
}

TEST_P(Futures, AreCarriedOutByTheCallerIfTheSystemRefusesThreads) {
  testing::in_new_process([&] {
    std::vector<int> xs(length, 3);
    const auto square = fuse([](const Array& x) { x.assign(x * x); }, device());
    // A real driver starts threads of its own.
    if (!device().is_cpu()) square(ones(length, {int32, cpu}));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1UZ << 60);
    ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);
    const auto future = square.submit(view(xs));
    EXPECT_TRUE(future.done());
    future.wait();
    EXPECT_EQ(std::ranges::count(xs, 9), length);
  });
}

/// Lets a test hold up a GPU's streams, or make them fail.
struct Gate {
  std::atomic<bool> is_open = true, fails = false;
  std::atomic<int> waiting = 0;

  void open() {
    is_open = true;
    is_open.notify_all();
  }

  void pass() {
    ++waiting;
    waiting.notify_all();
    is_open.wait(false);
    if (fails) throw DeviceError("the gated GPU has failed");
  }
};

void with_gated_gpu(const std::function<void(Gate&, Device)>& body) {
  testing::in_new_process([&] {
    const auto gate = std::make_shared<Gate>();
    body(*gate, testing::add_simulated_gpu([gate] { gate->pass(); }));
  });
}

TEST(Submission, AWaiterNeverRunsACallbackThatCameBeforeIt) {
  const auto square = fuse([](const Array& x) { return x * x; });
  const Array x = full(1 << 20, 3, {float32, cpu});
  for (int turn = 0; turn < 50; ++turn) {
    std::atomic<bool> is_waiting = false;
    const auto future = square.submit(x);
    const auto ran_in_wait = future.then([&, waiter = std::this_thread::get_id()](const Array&) {
      return is_waiting && std::this_thread::get_id() == waiter;
    });
    is_waiting = true;
    future.wait();
    EXPECT_FALSE(ran_in_wait.result());
    EXPECT_EQ(square.submit(x).result()[-1].item<float>(), 9);
  }
}

TEST(Submission, ReturnsAtOnceAndIndependentOnesOverlap) {
  with_gated_gpu([](Gate& gate, Device device) {
    std::vector<float> xs(100, 3), ys(100, 5);
    const auto square = fuse([](const Array& x) { x.assign(x * x); }, device);
    gate.is_open = false;
    const auto both = when_all(square.submit(view(xs)), square.submit(view(ys)));
    for (int seen = gate.waiting; seen < 2; seen = gate.waiting) gate.waiting.wait(seen);
    EXPECT_FALSE(both.done());
    EXPECT_EQ(sum(ones(5)).item<int>(), 5);
    gate.open();
    both.wait();
    EXPECT_THAT(xs, Each(9));
    EXPECT_THAT(ys, Each(25));
  });
}

TEST(Submission, AFailureSpoilsOnlyWhatDependsOnIt) {
  with_gated_gpu([](Gate& gate, Device device) {
    const Array x = asarray({1, 2, 3});
    Array escaped;
    gate.is_open = false;
    gate.fails = true;
    const auto first = fuse([&](const Array& a) { return escaped = a * 2; }, device).submit(x);
    const auto second = fuse([](const Array& a) { return a + 1; }).submit(escaped);
    gate.open();
    EXPECT_THROW(first.wait(), DeviceError);
    EXPECT_THROW(second.wait(), DeviceError);
    EXPECT_THROW(eval(escaped + 1), DeviceError);
    EXPECT_EQ(sum(x).item<int>(), 6);
  });
}

TEST(Submission, MayBeFollowedByALongChain) {
  const auto gate = std::make_shared<detail::Outcome<int>>();
  Future<int> last(gate, {});
  for (int link = 0; link < 200'000; ++link) last = last.then([](int count) { return count + 1; });
  gate->finish_with([] { return 0; });
  EXPECT_EQ(last.result(), 200'000);
}

TEST(Submission, CompletesInAForkedChildAndMayBePendingAtExit) {
  testing::in_new_process([] {
    const auto total = fuse([](std::int64_t count) { return sum(arange(count)); });
    const auto before = total.submit(100'000'000);
    testing::in_forked_children(
        1, [&] { EXPECT_EQ(total.submit(1'000'000).result().item<std::int64_t>(), 499999500000); });
    static const auto pending = total.submit(200'000'000);
  });
}

TEST(Submission, LetsACallbackEndTheProcess) {
  with_gated_gpu([](Gate& gate, Device device) {
    gate.is_open = false;
    const auto future = fuse([&] { return ones(3, {.device = device}); }).submit();
    const auto last = future.then([](const Array&) {
      std::filesystem::remove_all(std::getenv("TWINFOLD_CACHE_DIR"));
      std::exit(0);
    });
    gate.open();
    last.wait();
    ADD_FAILURE() << "the process should have ended";
  });
}

TEST(Submission, ThatIsUnfinishedAtAForkIsAnErrorInTheChildAndNeverAHang) {
  with_gated_gpu([](Gate& gate, Device device) {
    std::vector<float> xs(3);
    const auto borrow = fuse([&](const Array&) { return ones(3, {.device = device}); });
    const auto finished = borrow.submit(view(xs));
    finished.wait();
    gate.is_open = false;
    std::optional unfinished = borrow.submit(view(xs));
    testing::in_forked_children(1, [&] {
      alarm(20);
      EXPECT_EQ(finished.result().size(), 3);
      EXPECT_THAT([&] { unfinished->wait(); }, testing::fails_with<Error>("forked"));
      EXPECT_THAT([&] { when_all(*unfinished).wait(); }, testing::fails_with<Error>("forked"));
      unfinished.reset();
    });
    gate.open();
    EXPECT_EQ(unfinished->result().size(), 3);
  });
}

TEST(Submission, ByAnotherThreadIsNeverHalfDoneInAForkedChild) {
  testing::in_new_process([] {
    const Array x = zeros(1 << 21, {int32, cpu});
    const auto step = fuse([](const Array& a) { a += 1; });
    const auto is_level = [&] { return (min(x) == max(x)).item<bool>(); };
    step.submit(x).wait();
    EXPECT_TRUE(is_level());
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) step.submit(x).wait();
    });
    for (int turn = 0; turn < 50; ++turn) testing::in_forked_children(1, [&] { EXPECT_TRUE(is_level()); });
  });
}

}  // namespace
}  // namespace twinfold
