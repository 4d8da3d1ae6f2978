// A stand-in for libcuda.so.1 that runs nothing, but keeps the driver's rules about contexts and can be made
// to fail. It tests the CUDA backend's handling of what a healthy GPU machine never shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct MockDriver {
  int version = 13000;
  int gpus = 2;
  int compute_capability = 90;
  /// Of every kernel.
  int static_shared_bytes = 0, most_threads = 1024;
  /// This function returns `error`.
  std::string failing_call;
  int error = 0;

  int contexts_retained = 0;
  std::vector<void*> context_stack;
  int blocks = 0, modules = 0, links = 0, links_completed = 0;
  std::optional<int> dynamic_bytes_asked;
  std::vector<void*> streams_made_to_wait;
  struct {
    unsigned groups, group_size, shared_bytes;
    std::uint64_t first_argument;
  } last_launch{};
};

/// The name under which the library exports its MockDriver.
inline constexpr const char* mock_driver_symbol = "mock_driver";
