// For bindings to a language with a global lock of its own, such as Python.
#pragma once

namespace twinfold {

/// Called on the calling thread around anything that may take long: a compilation, a large kernel, a wait for
/// a device or for another thread. `resume` gets what `suspend` returned. The pairs never nest.
struct BlockingHooks {
  void* (*suspend)() = nullptr;
  void (*resume)(void*) = nullptr;
};

/// Call once, before any other use of the library.
void set_blocking_hooks(BlockingHooks hooks);

}  // namespace twinfold
