// Threads for work that a caller does not wait for.
#pragma once

#include <functional>

namespace twinfold::runtime {

/// Starts the task at once on a thread of its own, so tasks may wait for each other. It must not throw.
/// If the system refuses a thread, this throws `std::system_error`.
///
/// Waking that thread takes longer than much work does. So whoever is about to wait may call the function
/// that this returns, which runs the task there and then unless it has begun.
std::function<void()> run_in_background(std::function<void()> task);

/// Whether the calling thread is running such a task.
bool is_background_thread();

/// Waits for the tasks that have been started so far. Not for a task itself to call.
void finish_background_tasks();

}  // namespace twinfold::runtime
