// Threads for work that a caller does not wait for.
#pragma once

#include <functional>

namespace twinfold::runtime {

/// Starts the task at once on a thread of its own, so tasks may wait for each other. It must not throw.
void run_in_background(std::function<void()> task);

}  // namespace twinfold::runtime
