#include "core/blocking.hpp"

#include "twinfold/embedding.hpp"

namespace twinfold {
namespace {

BlockingHooks hooks;
thread_local int depth = 0;

}  // namespace

void set_blocking_hooks(BlockingHooks new_hooks) { hooks = new_hooks; }

Blocking::Blocking() {
  if (depth++ == 0 && hooks.suspend != nullptr) state_ = hooks.suspend();
}

bool Blocking::has_hooks() { return hooks.suspend != nullptr; }

Blocking::~Blocking() {
  if (--depth == 0 && hooks.resume != nullptr) hooks.resume(state_);
}

}  // namespace twinfold
