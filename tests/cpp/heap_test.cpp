// Each of a call's small allocations fails in turn. The pools' large ones fail in test_faults.py.
#include <cstdlib>
#include <new>

#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

// The sanitizers need `operator new` for themselves.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {

/// How many more succeed on this thread before one fails. Negative if none will.
thread_local int allocations_left = -1;

}  // namespace

void* operator new(std::size_t bytes) {
  const bool fails = allocations_left == 0;
  if (allocations_left >= 0) --allocations_left;
  if (void* memory = fails ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace twinfold {
namespace {

class Heap : public testing::OnEveryDevice {};
TWINFOLD_ON_EVERY_DEVICE(Heap);

TEST_P(Heap, AFailureDuringASubmissionLeavesEachValueRightOrInError) {
  const std::size_t length = is_simulated() ? 500 : 1 << 20;
  Array escaped;
  const auto step = fuse(
      [&](const Array& x) {
        escaped = x * 7;
        x += 1;
      },
      device());
  int failures = 0;
  // The first round compiles, with no failure: LLVM cannot recover from one.
  for (int spared = -1;; ++spared) {
    SCOPED_TRACE(spared);
    std::vector<int> xs(length, 1);
    escaped = {};
    bool has_failed = false;
    allocations_left = spared;
    try {
      step.submit(view(xs)).wait();
    } catch (const std::bad_alloc&) {
      has_failed = true;
    }
    const bool was_reached = std::exchange(allocations_left, -1) < 0;
    synchronize(device());
    if (!was_reached) break;
    failures += has_failed ? 1 : 0;

    EXPECT_FALSE(FusedCall::is_active());
    EXPECT_EQ(std::ranges::count(xs, has_failed && xs[0] == 1 ? 1 : 2), length);
    std::ranges::fill(xs, 50);
    try {
      EXPECT_EQ(std::ranges::count(escaped.to_vector<int>(), 7), length);
    } catch (const std::exception&) {
      EXPECT_TRUE(has_failed);
    }
  }
  EXPECT_GT(failures, 0);
}

}  // namespace
}  // namespace twinfold

#else

TEST(Heap, FailsEachAllocation) { GTEST_SKIP() << "a sanitizer has replaced operator new"; }

#endif
