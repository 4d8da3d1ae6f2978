#include "runtime/background.hpp"

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

thread_local bool is_worker = false;

class Workers {
 public:
  void run(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(tasks_) >= idle_) {
      std::thread([this] { work(); }).detach();
      ++idle_;
    }
    // Allocated first, so that a task is either both queued and listed, or neither.
    std::set number{next_number_};
    tasks_.emplace_back(next_number_++, std::move(task));
    unfinished_.merge(number);
    has_tasks_.notify_one();
  }

  void finish() {
    std::unique_lock lock(mutex_);
    has_finished_one_.wait(
        lock, [&, end = next_number_] { return unfinished_.empty() || *unfinished_.begin() >= end; });
  }

 private:
  static constexpr std::chrono::seconds idle_life{5};

  void work() {
    is_worker = true;
    std::unique_lock lock(mutex_);
    while (has_tasks_.wait_for(lock, idle_life, [&] { return !tasks_.empty(); })) {
      auto [number, task] = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, {})();
      lock.lock();
      ++idle_;
      unfinished_.erase(number);
      has_finished_one_.notify_all();
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable has_tasks_, has_finished_one_;
  /// Tasks are numbered in the order of their arrival.
  std::deque<std::pair<std::uint64_t, std::function<void()>>> tasks_;
  std::set<std::uint64_t> unfinished_;
  std::uint64_t next_number_ = 0;
  int idle_ = 0;
};

Workers& workers() {
  const auto lock = hold(Lock::background);
  return one_per_process<Workers>();
}

}  // namespace

void run_in_background(std::function<void()> task) { workers().run(std::move(task)); }

bool is_background_thread() { return is_worker; }

void finish_background_tasks() { workers().finish(); }

}  // namespace twinfold::runtime
