// Marks the places where a thread may stay long, so that a binding can let its other threads run.
#pragma once

namespace twinfold {

/// Calls the hooks of twinfold/embedding.hpp at the start and end of the outermost such scope.
class Blocking {
 public:
  Blocking();
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking();

  /// Whether a binding has set any.
  static bool has_hooks();

 private:
  void* state_ = nullptr;
};

}  // namespace twinfold
