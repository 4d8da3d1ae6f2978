// The exceptions that Twinfold throws. Each reaches Python as the one that NumPy would raise.
#pragma once

#include <stdexcept>

namespace twinfold {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A bad shape or value, operands on different devices, or a write to read-only memory.
struct ValueError : Error {
  using Error::Error;
};

/// A dtype that the operation does not take.
struct TypeError : Error {
  using Error::Error;
};

struct IndexError : Error {
  using Error::Error;
};

struct AxisError : ValueError {
  using ValueError::ValueError;
};

/// An integer scalar that the array's dtype cannot hold.
struct OverflowError : Error {
  using Error::Error;
};

struct MemoryError : Error {
  using Error::Error;
};

/// A device that is absent or has failed.
struct DeviceError : Error {
  using Error::Error;
};

/// A raw kernel's source that does not compile.
struct CompileError : Error {
  using Error::Error;
};

/// A raw kernel that has gone wrong on the CPU.
struct KernelError : Error {
  using Error::Error;
};

/// A bug in Twinfold, never the caller's mistake.
struct InternalError : Error {
  using Error::Error;
};

}  // namespace twinfold
