#include <thread>

#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

class Threads : public testing::OnEveryDevice {};
TWINFOLD_ON_EVERY_DEVICE(Threads);

TEST_P(Threads, ShareInputsPlansAndPools) {
  const std::int64_t length = is_simulated() ? 500 : 400'000;
  const std::vector<std::int64_t> host(length, 1);
  const Array shared = ones(length, {int64, device()}), counter = zeros(3, {int64, device()});
  const auto total = fuse([](const Array& x, int k) { return sum(x * k); }, device());
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 6; ++thread)
      threads.emplace_back([&] {
        for (int k = 0; k < 10; ++k) {
          counter += 1;
          const auto future = total.submit(view(host), k);
          EXPECT_EQ(total(shared, k).item<std::int64_t>(), k * length);
          EXPECT_EQ(future.result().item<std::int64_t>(), k * length);
        }
      });
  }
  EXPECT_EQ(min(counter).item<int>(), 60);
}

}  // namespace
}  // namespace twinfold
