// The environment variables, and what is read from the system in their absence.
#include <fstream>

#include "ledger_backend.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/host.hpp"
#include "sandbox.hpp"

namespace twinfold::testing {
namespace {

namespace host = runtime::host;

TEST(Settings, ChooseTheThreads) {
  in_new_process([] {
    for (const char* bad : {"0", "-1", "two", "2.5", "3 ", "99999999999999999999"}) {
      setenv("TWINFOLD_THREADS", bad, 1);
      EXPECT_THAT([] { runtime::backend(cpu); }, fails_with<ValueError>("TWINFOLD_THREADS", bad));
    }
    setenv("TWINFOLD_THREADS", "7", 1);
    EXPECT_EQ(runtime::backend(cpu).machine().processors, 7);
  });
}

TEST(Settings, ChooseTheProcessor) {
  in_new_process([] {
    setenv("TWINFOLD_CPU", "abacus", 1);
    EXPECT_THAT([] { runtime::backend(cpu); }, fails_with<DeviceError>("TWINFOLD_CPU", "abacus"));
#ifdef __x86_64__
    setenv("TWINFOLD_CPU", "haswell", 1);
    EXPECT_EQ(runtime::backend(cpu).machine().vector_bytes, 32);
#endif
  });
}

TEST(Settings, ChooseTheDefaultDevice) {
  in_new_process([] {
    setenv("TWINFOLD_DEVICE", "gpu", 1);
    EXPECT_THAT(default_device, fails_with<ValueError>("TWINFOLD_DEVICE", "gpu"));
    setenv("TWINFOLD_DEVICE", "cuda:1", 1);
    EXPECT_EQ(default_device(), Device::cuda(1));
  });
  in_new_process([] {
    setenv("TWINFOLD_DEVICE", "", 1);
    EXPECT_EQ(default_device(), cpu);
  });
}

TEST(Settings, RejectABadMemoryLimit) {
  in_new_process([] {
    setenv("TWINFOLD_GPU_MEMORY_LIMIT", "4GB", 1);
    EXPECT_THAT(new_gpu, fails_with<ValueError>("TWINFOLD_GPU_MEMORY_LIMIT", "4GB"));
  });
}

TEST(Settings, ChooseTheCacheFolder) {
  in_new_process([] {
    const auto folder_with = [](const char* name, const char* value) {
      setenv(name, value, 1);
      return runtime::DiskCache::default_parent();
    };
    setenv("HOME", "/home/ada", 1);
    setenv("XDG_CACHE_HOME", "/caches", 1);
    EXPECT_EQ(folder_with("TWINFOLD_CACHE_DIR", "/chosen"), "/chosen");
    EXPECT_EQ(folder_with("TWINFOLD_CACHE_DIR", ""), "/caches/twinfold");
    EXPECT_EQ(folder_with("XDG_CACHE_HOME", "relative"), "/home/ada/.cache/twinfold");
    EXPECT_EQ(folder_with("HOME", ""), "");
  });
}

class Host : public ::testing::Test {
 protected:
  void write(const std::string& name, const char* text) const {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  TemporaryFolder folder;
  const std::filesystem::path root = folder.path();
  const int all_processors = host::processors(root);
  const std::size_t all_memory = host::memory_bytes(root);
};

TEST_F(Host, ObeysTheLimitsOfAControlGroupsAncestors) {
  write("proc/self/cgroup", "0::/outer/inner\n");
  write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  EXPECT_EQ(host::processors(root), all_processors);
  EXPECT_EQ(host::memory_bytes(root), all_memory);

  write("sys/fs/cgroup/outer/cpu.max", "50000 100000\n");
  write("sys/fs/cgroup/outer/memory.max", "1000000\n");
  EXPECT_EQ(host::processors(root), 1);
  EXPECT_LT(host::memory_bytes(root), all_memory);
}

TEST_F(Host, ObeysVersion1ControlGroups) {
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(host::processors(root), all_processors);
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(host::processors(root), 1);
}

TEST_F(Host, FindsTheLastLevelCache) {
  write("sys/devices/system/cpu/cpu0/cache/index0/size", "48K\n");
  write("sys/devices/system/cpu/cpu0/cache/index1/size", "12288K\n");
  EXPECT_EQ(host::cache_bytes(root), 12 << 20);
}

}  // namespace
}  // namespace twinfold::testing
