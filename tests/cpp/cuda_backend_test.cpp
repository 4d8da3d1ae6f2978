// The CUDA backend against a mock of the driver. backend_test.cpp runs it on a real GPU.
#include <dlfcn.h>

#include "mock_driver/mock_driver.hpp"
#include "multiply_program.hpp"
#include "sandbox.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::testing {
namespace {

constexpr Device gpu = Device::cuda(0);

/// Once the mock is loaded, it is what a `dlopen` of the driver's name finds.
void with_mock_driver(const std::function<void(MockDriver&)>& body) {
  in_new_process([&] {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    void* library = dlopen((folder / "mock_driver/libcuda.so.1").c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    body(*static_cast<MockDriver*>(dlsym(library, mock_driver_symbol)));
  });
}

void expect_no_gpu(const char* reason) {
  EXPECT_EQ(devices(), std::vector{cpu});
  EXPECT_EQ(best_device(), cpu);
  EXPECT_THAT([] { runtime::backend(gpu); }, fails_with<DeviceError>("cuda:0", reason));
}

TEST(CudaBackend, SaysThatThereIsNoDriver) {
  if (dlopen("libcuda.so.1", RTLD_NOW) != nullptr) GTEST_SKIP() << "there is a driver";
  in_new_process([] { expect_no_gpu("no NVIDIA driver"); });
}

TEST(CudaBackend, SaysThatTheDriverIsTooOld) {
  with_mock_driver([](MockDriver& driver) {
    driver.version = 11040;
    expect_no_gpu("too old: it supports CUDA 11.4");
  });
}

TEST(CudaBackend, SaysThatTheGpuIsTooOld) {
  with_mock_driver([](MockDriver& driver) {
    driver.compute_capability = 35;
    expect_no_gpu("compute capability is 3.5");
  });
}

TEST(CudaBackend, SaysThatTheDriverFindsNoGpu) {
  with_mock_driver([](MockDriver& driver) {
    driver.gpus = 0;
    expect_no_gpu("0 GPUs");
  });
}

TEST(CudaBackend, SaysWhyTheDriverDidNotStart) {
  with_mock_driver([](MockDriver& driver) {
    driver.failing_call = "cuInit";
    driver.error = 100;
    expect_no_gpu("cuInit failed");
  });
}

TEST(CudaBackend, ListsGpusWithoutStartingAContext) {
  with_mock_driver([](MockDriver& driver) {
    EXPECT_EQ(devices(), (std::vector{cpu, gpu, Device::cuda(1)}));
    EXPECT_EQ(best_device(), gpu);
    for (const int index : {2, 1'000'000})
      EXPECT_THAT([&] { runtime::backend(Device::cuda(index)); },
                  fails_with<DeviceError>("does not exist", "2 GPUs"));
    EXPECT_EQ(driver.contexts_retained, 0);
    EXPECT_EQ(describe(gpu), "Mock GPU");
  });
}

TEST(CudaBackend, LeavesTheCurrentContextAsItWasAndLeaksNothing) {
  with_mock_driver([](MockDriver& driver) {
    for (const auto& stack : {std::vector<void*>{}, std::vector<void*>{&driver}}) {
      driver.context_stack = stack;
      squares(gpu, *compile_multiply(gpu), std::vector<float>(256));
      runtime::backend(gpu).wait();
      runtime::release_cached_memory();
      EXPECT_EQ(driver.context_stack, stack);
      EXPECT_EQ(driver.blocks + driver.modules + driver.links, 0);
    }
    EXPECT_EQ(driver.links_completed, 1) << "the second kernel comes from the disk";
  });
}

TEST(CudaBackend, LaunchesWithTheProgramsShape) {
  with_mock_driver([](MockDriver& driver) {
    runtime::backend(gpu).launch(*compile_multiply(gpu, 100 << 10), {5},
                                 std::array<std::uint64_t, 3>{7, 8, 9});
    EXPECT_THAT(driver.last_launch, ::testing::FieldsAre(5, 64, 100 << 10, 7));
  });
}

TEST(CudaBackend, CountsStaticSharedMemoryAndKnowsAKernelsLimits) {
  with_mock_driver([](MockDriver& driver) {
    driver.static_shared_bytes = 40 << 10;
    driver.most_threads = 256;
    const auto kernel = runtime::backend(gpu).load_cubin("code", std::array{std::string("k")})[0];
    const auto launch = [&](unsigned threads, unsigned shared_bytes) {
      std::uint64_t word = 0;
      void* argument = &word;
      kernel({{1, 1, 1}, {threads, 1, 1}, shared_bytes}, &argument);
    };
    for (const unsigned kib : {8, 9, 187, 48}) {
      launch(256, kib << 10);
      EXPECT_EQ(driver.last_launch.shared_bytes, kib << 10);
    }
    EXPECT_THAT([&] { launch(256, 188 << 10); }, fails_with<ValueError>("over the 191488", "40960 static"));
    EXPECT_THAT([&] { launch(257, 0); }, fails_with<ValueError>("257 threads", "allow 256"));
  });
}

/// With the real NVRTC.
class RawOnMockDriver : public ::testing::Test {
 protected:
  void SetUp() override {
    if (dlopen("libnvrtc.so.13", RTLD_NOW) == nullptr) GTEST_SKIP() << "NVRTC 13 is not on the loader's path";
  }

  static RawFunction kernel(std::vector<std::string> options = {}) {
    return RawModule("__global__ void k(int* x) { *x = 1; }", std::move(options)).get_function("k");
  }
};

TEST_F(RawOnMockDriver, TakesAVirtualArchitectureAndRefusesCodeThatCannotBeLoaded) {
  with_mock_driver([](MockDriver& driver) {
    const Array x = empty(1, {.dtype = int32, .device = gpu});
    kernel({"--gpu-architecture=compute_80", "-DT=float"})({x}, {.block = 7});
    EXPECT_EQ(driver.last_launch.group_size, 7);
    EXPECT_THAT([&] { kernel({"-dlto"})({x}, {}); }, fails_with<CompileError>("neither a cubin nor PTX"));
  });
}

TEST_F(RawOnMockDriver, AFaultSaysThatTheContextIsLostAndSparesHostArrays) {
  with_mock_driver([](MockDriver& driver) {
    // Large enough that the copy back would be recorded.
    const Array x = full(1 << 21, 3, {.dtype = int32, .device = cpu});
    driver.error = 700;
    driver.failing_call = "cuStreamSynchronize";
    EXPECT_THAT([&] { kernel()({Out(x)}, {.device = gpu}); }, fails_with<DeviceError>("context is lost"));
    EXPECT_EQ(sum(x).item<int>(), 3 << 21);
  });
}

TEST(CudaBackend, ReportsTheCallItsPlaceAndTheDriversMessage) {
  with_mock_driver([](MockDriver& driver) {
    driver.error = 700;
    driver.failing_call = "cuStreamSynchronize";
    EXPECT_THAT([] { runtime::backend(gpu).wait(); },
                fails_with<DeviceError>("cuStreamSynchronize failed at cuda_backend.cpp:", "the mock refused",
                                        "CUDA_ERROR_MOCK"));
    driver.failing_call = "cuLinkAddData_v2";
    EXPECT_THAT([] { compile_multiply(gpu); }, fails_with<DeviceError>("the mock's complaint"));
    EXPECT_EQ(driver.links, 0);
    EXPECT_TRUE(driver.context_stack.empty());
  });
}

TEST(CudaBackend, ReportsRunningOutOfMemory) {
  with_mock_driver([](MockDriver& driver) {
    driver.error = 2;
    driver.failing_call = "cuMemAlloc_v2";
    EXPECT_THAT([] { runtime::allocate(gpu, 3 << 20); },
                fails_with<MemoryError>("cuda:0", "3.00 MiB", "1.00 GiB"));
  });
}

TEST(CudaBackend, RefusesToWorkInAForkedChild) {
  with_mock_driver([](MockDriver& driver) {
    runtime::Memory memory = runtime::allocate(gpu, 64);
    in_forked_children(1, [&] {
      EXPECT_EQ(devices(), std::vector{cpu});
      for (const int index : {0, 1})
        EXPECT_THAT([&] { runtime::backend(Device::cuda(index)).wait(); }, fails_with<DeviceError>("forked"));
      memory = {};
      runtime::release_cached_memory();
      EXPECT_EQ(driver.blocks, 1) << "the child must not call the driver";
    });
    runtime::backend(gpu).wait();
  });
}

}  // namespace
}  // namespace twinfold::testing
