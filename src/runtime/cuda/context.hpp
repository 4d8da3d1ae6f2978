// A GPU's primary context, which Twinfold shares with the CUDA runtime and every library built on it.
#pragma once

#include "runtime/cuda/driver.hpp"
#include "twinfold/device.hpp"
#include "twinfold/error.hpp"

namespace twinfold::runtime::cuda {

class Context {
 public:
  Context(const Driver& driver, Device device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Driver& driver() const { return driver_; }
  ContextHandle handle() const { return handle_; }
  DeviceHandle device_handle() const { return device_handle_; }

  /// Makes a context the thread's current one, and afterwards leaves the thread as it found it.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  /// Gives a resource back once the work that might use it has ended. Failures are ignored: they mean that
  /// the context has died, been lost in a fork or been shut down at exit, and has taken the resource with it.
  template <class Handle>
  void dispose(const Driver::Call<Handle>& release, Handle handle) const noexcept {
    try {
      const Scope scope(*this);
      driver_.context_synchronize();
      release(handle);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  const Driver& driver_;
  Device device_;
  DeviceHandle device_handle_ = 0;
  ContextHandle handle_ = nullptr;
};

/// The owner of one of a context's handles, which a driver call puts into `receiver()`.
template <class Handle>
class Owned {
 public:
  Owned(const Context& context, const Driver::Call<Handle>& release) : context_(context), release_(release) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != Handle{}) context_.dispose(release_, handle_);
  }

  Handle get() const { return handle_; }
  Handle* receiver() { return &handle_; }

 private:
  const Context& context_;
  const Driver::Call<Handle>& release_;
  Handle handle_{};
};

/// A DeviceError if this process was forked from one that had started the driver.
void check_not_forked(const Driver& driver, Device device);

}  // namespace twinfold::runtime::cuda
