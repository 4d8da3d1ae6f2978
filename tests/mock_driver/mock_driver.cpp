#include "mock_driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

MockDriver mock_driver;

namespace {

constexpr int invalid_value = 1, invalid_context = 201;
/// An H100's bytes of shared memory for a block, static and dynamic together: unasked, and at most.
constexpr int default_shared_bytes = 48 << 10, most_shared_bytes = 227 << 10;

int dynamic_bytes_allowed() {
  return mock_driver.dynamic_bytes_asked.value_or(default_shared_bytes - mock_driver.static_shared_bytes);
}

/// Does `action`, unless the call is meant to fail.
int call(const char* name, auto action) {
  if (mock_driver.failing_call == name) return mock_driver.error;
  action();
  return 0;
}

int call_in_context(const char* name, auto action) {
  return mock_driver.context_stack.empty() ? invalid_context : call(name, action);
}

struct Link {
  char* log;
  std::string code;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) {
  return call(__func__, [] {});
}
int cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = mock_driver.version; });
}
int cuGetErrorName(int, const char** text) {
  return call(__func__, [&] { *text = "CUDA_ERROR_MOCK"; });
}
int cuGetErrorString(int, const char** text) {
  return call(__func__, [&] { *text = "the mock refused"; });
}

/// NVRTC asks for the driver's cache this way, and does without if it is refused.
int cuGetExportTable(const void**, const void*) { return invalid_value; }

int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = mock_driver.gpus; });
}
int cuDeviceGet(int* device, int index) {
  return call(__func__, [&] { *device = index; });
}
int cuDeviceGetName(char* name, int room, int) {
  return call(__func__, [&] { std::strncpy(name, "Mock GPU", room); });
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int) {
  return call(__func__, [&] { *bytes = 1 << 30; });
}
int cuDeviceGetAttribute(int* value, int attribute, int) {
  constexpr int major = 75, minor = 76, shared_bytes = 97;
  const int capability = mock_driver.compute_capability;
  return call(__func__, [&] {
    *value = attribute == major          ? capability / 10
             : attribute == minor        ? capability % 10
             : attribute == shared_bytes ? most_shared_bytes
                                         : 1;
  });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  static char contexts[2];
  return call(__func__, [&] {
    *context = &contexts[device];
    ++mock_driver.contexts_retained;
  });
}
int cuDevicePrimaryCtxRelease_v2(int) {
  return call(__func__, [] { --mock_driver.contexts_retained; });
}
int cuCtxGetCurrent(void** context) {
  const auto& stack = mock_driver.context_stack;
  return call(__func__, [&] { *context = stack.empty() ? nullptr : stack.back(); });
}
int cuCtxPushCurrent_v2(void* context) {
  return call(__func__, [&] { mock_driver.context_stack.push_back(context); });
}
int cuCtxPopCurrent_v2(void**) {
  return call_in_context(__func__, [] { mock_driver.context_stack.pop_back(); });
}
int cuStreamQuery(void*) {
  return call_in_context(__func__, [] {});
}

int cuStreamSynchronize(void*) {
  return call_in_context(__func__, [] {});
}

int cuStreamCreate(void** stream, unsigned) {
  return call_in_context(__func__, [&] { *stream = &mock_driver; });
}
int cuStreamDestroy_v2(void*) {
  return call_in_context(__func__, [] {});
}

int cuCtxSynchronize() {
  return call_in_context(__func__, [] {});
}
int cuEventCreate(void** event, unsigned) {
  return call_in_context(__func__, [&] { *event = &mock_driver; });
}
int cuEventDestroy_v2(void*) {
  return call_in_context(__func__, [] {});
}
int cuEventRecord(void*, void*) {
  return call_in_context(__func__, [] {});
}
int cuStreamWaitEvent(void* stream, void*, unsigned) {
  return call_in_context(__func__, [&] { mock_driver.streams_made_to_wait.push_back(stream); });
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return call_in_context(__func__, [&] {
    *memory = std::malloc(bytes);
    ++mock_driver.blocks;
  });
}
int cuMemFree_v2(void* memory) {
  return call_in_context(__func__, [&] {
    std::free(memory);
    --mock_driver.blocks;
  });
}
int cuMemAllocManaged(void** memory, std::size_t bytes, unsigned) { return cuMemAlloc_v2(memory, bytes); }
int cuMemAllocHost_v2(void** memory, std::size_t bytes) { return cuMemAlloc_v2(memory, bytes); }
int cuMemFreeHost(void* memory) { return cuMemFree_v2(memory); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void*) {
  return call_in_context(__func__, [&] { std::memcpy(to, from, bytes); });
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void*) {
  return call_in_context(__func__, [&] { std::memcpy(to, from, bytes); });
}

int cuLinkCreate_v2(unsigned, int*, void** values, Link** link) {
  return call_in_context(__func__, [&] {
    *link = new Link{static_cast<char*>(values[0]), {}};
    ++mock_driver.links;
  });
}
int cuLinkAddData_v2(Link* link, int, const char* ptx, std::size_t, const char*, unsigned, int*, void**) {
  const int result = call_in_context(__func__, [&] { link->code = ptx; });
  constexpr char complaint[] = "line 1: the mock's complaint";
  if (result != 0) std::memcpy(link->log, complaint, sizeof complaint);
  return result;
}
int cuLinkComplete(Link* link, void** code, std::size_t* bytes) {
  return call_in_context(__func__, [&] {
    *code = link->code.data();
    *bytes = link->code.size();
    ++mock_driver.links_completed;
  });
}
int cuLinkDestroy(Link* link) {
  return call(__func__, [&] {
    delete link;
    --mock_driver.links;
  });
}

int cuModuleLoadData(void** module, const char* code) {
  if (*code == '\0') return invalid_value;
  return call_in_context(__func__, [&] {
    *module = &mock_driver;
    ++mock_driver.modules;
  });
}
int cuModuleUnload(void*) {
  return call_in_context(__func__, [] { --mock_driver.modules; });
}
int cuModuleGetFunction(void**, void*, const char*) {
  return call_in_context(__func__, [] {});
}
int cuFuncGetAttribute(int* value, int attribute, void*) {
  constexpr int threads = 0, static_bytes = 1;
  return call_in_context(__func__, [&] {
    *value = attribute == threads        ? mock_driver.most_threads
             : attribute == static_bytes ? mock_driver.static_shared_bytes
                                         : dynamic_bytes_allowed();
  });
}
int cuFuncSetAttribute(void*, int, int bytes) {
  if (bytes + mock_driver.static_shared_bytes > most_shared_bytes) return invalid_value;
  return call_in_context(__func__, [&] { mock_driver.dynamic_bytes_asked = bytes; });
}
int cuLaunchKernel(void*, unsigned groups, unsigned, unsigned, unsigned group_size, unsigned, unsigned,
                   unsigned shared_bytes, void*, std::uint64_t** parameters, void**) {
  if (static_cast<int>(shared_bytes) > dynamic_bytes_allowed()) return invalid_value;
  return call_in_context(
      __func__, [&] { mock_driver.last_launch = {groups, group_size, shared_bytes, parameters[0][0]}; });
}

int cuPointerGetAttribute(void* value, int attribute, std::uint64_t) {
  // Every pointer is on the first GPU, and of no context.
  constexpr int context = 1;
  return call(__func__, [&] { std::memset(value, 0, attribute == context ? sizeof(void*) : sizeof(int)); });
}

/// For ctypes: whether the stream has been made to wait for an event since the last call.
bool mock_has_waited(void* stream) {
  return std::ranges::contains(std::exchange(mock_driver.streams_made_to_wait, {}), stream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
