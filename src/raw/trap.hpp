// Surviving the processor's faults in a raw kernel on the CPU.
//
// The first use installs handlers for SIGSEGV, SIGBUS, SIGFPE and SIGILL. They pass every other such signal
// on to the handler that was there before.
#pragma once

#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>

namespace twinfold::raw {

struct Fault {
  int signal;
  /// Unknown if it is no address at all, or if another handler came first and raised the signal again.
  std::optional<std::uintptr_t> address;
};

/// For one thread, which has at most one at a time.
class Trap {
 public:
  /// Calls `body`. A fault while the trap is armed abandons it, and runs none of its destructors.
  std::optional<Fault> run(const std::function<void()>& body);

  void arm() { is_armed_ = true; }
  void disarm() { is_armed_ = false; }

 private:
  static void handle(int signal, siginfo_t* info, void* context);

  volatile bool is_armed_ = false;
  Fault fault_{};
  sigjmp_buf way_out_;
};

}  // namespace twinfold::raw
