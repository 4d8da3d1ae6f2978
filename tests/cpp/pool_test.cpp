#include "runtime/pool.hpp"

#include "ledger_backend.hpp"
#include "runtime/counters.hpp"
#include "sandbox.hpp"

namespace twinfold::testing {
namespace {

using runtime::counters;
using runtime::Memory;

class Pool : public ::testing::Test {
 protected:
  static constexpr std::size_t total = LedgerBackend::total_bytes, cache_limit = total / 8;

  std::size_t bytes_held() const { return total - backend.free_bytes; }

  LedgerBackend backend;
  runtime::Pool pool{backend, cpu};
};

TEST_F(Pool, ReusesTheBlockDroppedLast) {
  Memory first = pool.allocate(4000), second = pool.allocate(4000);
  const std::byte* data = second.data();
  first = {};
  second = {};
  EXPECT_EQ(pool.allocate(4090).data(), data);
  EXPECT_EQ(backend.blocks.size(), 2);
}

TEST_F(Pool, WastesLittle) {
  for (std::size_t bytes = 1; bytes < total; bytes += 1 + bytes / 50) {
    pool.release_cache();
    const Memory memory = pool.allocate(bytes);
    EXPECT_GE(bytes_held(), bytes);
    EXPECT_LE(bytes_held(), bytes + std::max<std::size_t>(63, bytes / 16));
  }
}

TEST_F(Pool, CountsBytesInUseAndCached) {
  const std::int64_t in_use = counters.bytes_in_use, cached = counters.bytes_cached;
  const auto change = [&] {
    return std::pair<int, int>(counters.bytes_in_use - in_use, counters.bytes_cached - cached);
  };
  Memory memory = pool.allocate(4096);
  EXPECT_EQ(change(), std::pair(4096, 0));
  memory = {};
  EXPECT_EQ(change(), std::pair(0, 4096));
  pool.release_cache();
  EXPECT_EQ(change(), std::pair(0, 0));
  EXPECT_EQ(bytes_held(), 0);
}

TEST_F(Pool, EvictsTheOldestBlocks) {
  std::vector<Memory> held(6);
  for (Memory& memory : held) memory = pool.allocate(cache_limit / 4);
  const std::set newest{held[2].data(), held[3].data(), held[4].data(), held[5].data()};
  for (Memory& memory : held) memory = {};
  EXPECT_EQ(backend.blocks, newest);

  pool.allocate(2 * cache_limit);
  EXPECT_EQ(backend.blocks, newest) << "a block too large to keep evicts nothing";
}

TEST_F(Pool, KeepsABoundedNumberOfBlocks) {
  std::vector<Memory> held(2 * runtime::Pool::max_cached_blocks);
  for (Memory& memory : held) memory = pool.allocate(1);
  held.clear();
  EXPECT_EQ(backend.blocks.size(), runtime::Pool::max_cached_blocks);
}

TEST_F(Pool, FreesItsCacheWhenOthersHaveTakenTheRest) {
  pool.allocate(cache_limit);
  backend.free_bytes = 0;
  EXPECT_NE(pool.allocate(cache_limit / 2).data(), nullptr);
  EXPECT_THAT([&] { pool.allocate(2 * cache_limit); }, fails_with<MemoryError>("cpu", "2.00 MiB"));
}

TEST_F(Pool, GrantsWhatFitsOnlyWithoutRounding) {
  const Memory most = pool.allocate(total / 2), little = pool.allocate(64);
  EXPECT_NE(pool.allocate(total / 2 - 64).data(), nullptr);
}

TEST_F(Pool, DoesNotOvercommit) {
  backend.free_bytes = SIZE_MAX;
  const Memory most = pool.allocate(total / 4 * 3);
  EXPECT_THAT([&] { pool.allocate(total / 2); },
              fails_with<MemoryError>("allocate 4.00 MiB with 6.00 MiB in use, of the 8.00 MiB"));
}

TEST_F(Pool, IsUnharmedByAFailingBackend) {
  backend.broken = true;
  EXPECT_THROW(pool.allocate(total), std::runtime_error);
  backend.broken = false;
  EXPECT_NE(pool.allocate(total).data(), nullptr);
}

TEST(GpuMemoryLimit, CoversCachedBlocksAndSparesTheCpu) {
  in_new_process([] {
    setenv("TWINFOLD_GPU_MEMORY_LIMIT", "8192", 1);
    const Device gpu = new_gpu();
    runtime::allocate(gpu, 4096);
    const Memory all = runtime::allocate(gpu, 8192);
    EXPECT_EQ(counters.bytes_cached, 0);
    EXPECT_THAT([&] { runtime::allocate(gpu, 1); },
                fails_with<MemoryError>(gpu.name(), "TWINFOLD_GPU_MEMORY_LIMIT"));
    EXPECT_NE(runtime::allocate(cpu, 1 << 20).data(), nullptr);
  });
}

}  // namespace
}  // namespace twinfold::testing
