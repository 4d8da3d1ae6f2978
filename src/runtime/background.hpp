// Threads for work that a caller does not wait for.
#pragma once

#include <functional>

namespace twinfold::runtime {

/// Starts the task at once on a thread of its own, so tasks may wait for each other. It must not throw.
/// If the system refuses a thread, this throws `std::system_error`.
void run_in_background(std::function<void()> task);

/// Whether the calling thread is one of those.
bool is_background_thread();

/// Waits for the tasks that have been started so far. Not for a task itself to call.
void finish_background_tasks();

}  // namespace twinfold::runtime
