// For bindings to a language with a global lock of its own, such as Python.
#pragma once

namespace twinfold {

/// Called on the calling thread around anything that may take long: a compilation, a large kernel, a wait for
/// a device or for another thread. `resume` gets what `suspend` returned. The pairs never nest.
struct BlockingHooks {
  void* (*suspend)() = nullptr;
  void (*resume)(void*) = nullptr;
};

/// Call once, before any other use of the library. The binding must then wait for submitted work before its
/// interpreter ends: Twinfold no longer does so at exit, when a stopped thread may hold its lock.
void set_blocking_hooks(BlockingHooks hooks);

}  // namespace twinfold
