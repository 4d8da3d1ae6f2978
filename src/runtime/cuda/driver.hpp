// The part of the CUDA driver API that Twinfold uses, declared here and found at run time, so that building
// needs no CUDA toolkit and running needs no GPU. The numbers are those of cuda.h, and are part of its ABI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string_view>

namespace twinfold::runtime::cuda {

enum class Result : int { success = 0, out_of_memory = 2, not_ready = 600 };

enum class DeviceAttribute : int {
  multiprocessors = 16,
  l2_cache_bytes = 38,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  max_shared_bytes = 97,
};
enum class FunctionAttribute : int { max_threads = 0, static_shared_bytes = 1, max_dynamic_shared_bytes = 8 };
enum class PointerAttribute : int { context = 1, device_ordinal = 9 };
enum class JitOption : int { error_log = 5, error_log_bytes = 6 };
enum class StreamFlags : unsigned { non_blocking = 1 };
enum class EventFlags : unsigned { without_timing = 2 };
enum class AttachFlags : unsigned { global = 1 };
enum class JitInput : int { ptx = 1 };

using DeviceHandle = int;
using DevicePointer = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using LinkHandle = struct OpaqueLink*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;

/// Work on it is ordered with that on every stream of the context, except those made non-blocking.
inline constexpr OpaqueStream* legacy_stream = nullptr;

/// The loaded library. Its constructor throws a DeviceError if the driver is absent, too old or cannot start.
class Driver {
  void* const library_;

  void* find(const char* name) const;

 public:
  /// One of the driver's functions.
  template <class... Parameters>
  struct Call {
    Call(const Driver* owner, const char* symbol)
        : driver(owner),
          name(symbol),
          unchecked(reinterpret_cast<Result (*)(Parameters...)>(owner->find(symbol))) {}

    void operator()(Parameters... arguments,
                    std::source_location place = std::source_location::current()) const {
      driver->check(unchecked(arguments...), name, {}, place);
    }

    const Driver* driver;
    const char* name;
    Result (*unchecked)(Parameters...);
  };

  Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  /// A failure is a MemoryError or a DeviceError that gives the call, its place and the driver's message.
  void check(Result result, const char* call, std::string_view details = {},
             std::source_location place = std::source_location::current()) const {
    if (result != Result::success) [[unlikely]]
      report(result, call, details, place);
  }

  /// The driver does not work in a process that was forked after it started.
  bool is_lost_to_fork() const;
  int attribute(DeviceHandle device, DeviceAttribute which) const;
  int attribute(FunctionHandle function, FunctionAttribute which) const;

  /// 12040 for CUDA 12.4.
  int version = 0;
  int gpu_count = 0;

  Call<int*> get_version{this, "cuDriverGetVersion"};
  Call<Result, const char**> get_error_name{this, "cuGetErrorName"};
  Call<Result, const char**> get_error_string{this, "cuGetErrorString"};
  Call<unsigned> init{this, "cuInit"};

  Call<int*> device_get_count{this, "cuDeviceGetCount"};
  Call<DeviceHandle*, int> device_get{this, "cuDeviceGet"};
  Call<char*, int, DeviceHandle> device_get_name{this, "cuDeviceGetName"};
  Call<int*, DeviceAttribute, DeviceHandle> device_get_attribute{this, "cuDeviceGetAttribute"};
  Call<std::size_t*, DeviceHandle> device_total_memory{this, "cuDeviceTotalMem_v2"};

  Call<ContextHandle*, DeviceHandle> primary_context_retain{this, "cuDevicePrimaryCtxRetain"};
  Call<DeviceHandle> primary_context_release{this, "cuDevicePrimaryCtxRelease_v2"};
  Call<ContextHandle*> context_get_current{this, "cuCtxGetCurrent"};
  Call<ContextHandle> context_push{this, "cuCtxPushCurrent_v2"};
  Call<ContextHandle*> context_pop{this, "cuCtxPopCurrent_v2"};
  Call<StreamHandle*, StreamFlags> stream_create{this, "cuStreamCreate"};
  Call<StreamHandle> stream_destroy{this, "cuStreamDestroy_v2"};
  Call<StreamHandle> stream_query{this, "cuStreamQuery"};
  Call<StreamHandle> stream_synchronize{this, "cuStreamSynchronize"};
  Call<> context_synchronize{this, "cuCtxSynchronize"};
  Call<EventHandle*, EventFlags> event_create{this, "cuEventCreate"};
  Call<EventHandle> event_destroy{this, "cuEventDestroy_v2"};
  Call<EventHandle, StreamHandle> event_record{this, "cuEventRecord"};
  Call<StreamHandle, EventHandle, unsigned> stream_wait_event{this, "cuStreamWaitEvent"};

  Call<DevicePointer*, std::size_t> memory_allocate{this, "cuMemAlloc_v2"};
  Call<DevicePointer> memory_free{this, "cuMemFree_v2"};
  Call<DevicePointer*, std::size_t, AttachFlags> managed_allocate{this, "cuMemAllocManaged"};
  Call<void**, std::size_t> pinned_allocate{this, "cuMemAllocHost_v2"};
  Call<void*> pinned_free{this, "cuMemFreeHost"};
  Call<void*, PointerAttribute, DevicePointer> pointer_get_attribute{this, "cuPointerGetAttribute"};
  Call<DevicePointer, const void*, std::size_t, StreamHandle> start_copy_to_device{this,
                                                                                   "cuMemcpyHtoDAsync_v2"};
  Call<void*, DevicePointer, std::size_t, StreamHandle> start_copy_to_host{this, "cuMemcpyDtoHAsync_v2"};

  Call<unsigned, JitOption*, void**, LinkHandle*> link_create{this, "cuLinkCreate_v2"};
  Call<LinkHandle, JitInput, void*, std::size_t, const char*, unsigned, JitOption*, void**> link_add_data{
      this, "cuLinkAddData_v2"};
  Call<LinkHandle, void**, std::size_t*> link_complete{this, "cuLinkComplete"};
  Call<LinkHandle> link_destroy{this, "cuLinkDestroy"};

  Call<ModuleHandle*, const void*> module_load{this, "cuModuleLoadData"};
  Call<ModuleHandle> module_unload{this, "cuModuleUnload"};
  Call<FunctionHandle*, ModuleHandle, const char*> module_get_function{this, "cuModuleGetFunction"};
  Call<int*, FunctionAttribute, FunctionHandle> function_get_attribute{this, "cuFuncGetAttribute"};
  Call<FunctionHandle, FunctionAttribute, int> function_set_attribute{this, "cuFuncSetAttribute"};
  /// The grid's three sizes, the block's three, and the bytes of dynamic shared memory.
  Call<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle,
       void**, void**>
      launch_kernel{this, "cuLaunchKernel"};

 private:
  [[noreturn]] void report(Result result, const char* call, std::string_view details,
                           std::source_location place) const;

  int generation_;
};

}  // namespace twinfold::runtime::cuda
