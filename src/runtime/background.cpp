#include "runtime/background.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "core/at_exit.hpp"
#include "runtime/backend.hpp"
#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

thread_local bool is_worker = false;

class Workers {
 public:
  /// Gives the task's number.
  std::uint64_t run(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(tasks_) >= idle_) {
      std::thread([this] { work(); }).detach();
      ++idle_;
    }
    // Allocated first, so that a task is either both queued and listed, or neither.
    std::set number{next_number_};
    tasks_.emplace_back(next_number_, std::move(task));
    unfinished_.merge(number);
    has_tasks_.notify_one();
    return next_number_++;
  }

  void take_over(std::uint64_t number) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(tasks_, number, &Task::first);
    if (found == tasks_.end()) return;
    const AtExit restore(
        [was_worker = std::exchange(is_worker, true), stream = std::exchange(caller_stream(), {})] {
          is_worker = was_worker;
          caller_stream() = stream;
        });
    carry_out(found, lock);
  }

  void finish() {
    std::unique_lock lock(mutex_);
    has_finished_one_.wait(
        lock, [&, end = next_number_] { return unfinished_.empty() || *unfinished_.begin() >= end; });
  }

 private:
  using Task = std::pair<std::uint64_t, std::function<void()>>;
  static constexpr std::chrono::seconds idle_life{5};

  void carry_out(const std::deque<Task>::iterator& queued, std::unique_lock<std::mutex>& lock) {
    auto [number, task] = std::move(*queued);
    tasks_.erase(queued);
    lock.unlock();
    std::exchange(task, {})();
    lock.lock();
    unfinished_.erase(number);
    has_finished_one_.notify_all();
  }

  void work() {
    is_worker = true;
    std::unique_lock lock(mutex_);
    while (has_tasks_.wait_for(lock, idle_life, [&] { return !tasks_.empty(); })) {
      --idle_;
      carry_out(tasks_.begin(), lock);
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable has_tasks_, has_finished_one_;
  /// Tasks are numbered in the order of their arrival.
  std::deque<Task> tasks_;
  std::set<std::uint64_t> unfinished_;
  std::uint64_t next_number_ = 0;
  int idle_ = 0;
};

Workers& workers() {
  const auto lock = hold(Lock::background);
  return one_per_process<Workers>();
}

}  // namespace

std::function<void()> run_in_background(std::function<void()> task) {
  Workers& own = workers();
  return [&own, number = own.run(std::move(task))] {
    // In a forked child, the task is the parent's.
    if (&own == &workers()) own.take_over(number);
  };
}

bool is_background_thread() { return is_worker; }

void finish_background_tasks() { workers().finish(); }

}  // namespace twinfold::runtime
