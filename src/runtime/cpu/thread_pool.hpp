// A fork-join pool of threads, started when first needed and again in a forked child.
#pragma once

#include <functional>

namespace twinfold::runtime {

/// Calls `task` on this thread, and at the same time on as many as `threads - 1` others. It returns when all
/// those calls have, without waiting for threads that are slow to wake: so each call must take work from a
/// common stock until none is left. `task` must not throw. Concurrent callers take turns.
void run_together(int threads, const std::function<void()>& task);

}  // namespace twinfold::runtime
