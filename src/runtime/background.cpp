#include "runtime/background.hpp"

#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

class Workers {
 public:
  bool has_lost_its_threads() const { return generation_ != fork_generation(); }

  void run(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(tasks_) >= idle_) {
      std::thread([this] { work(); }).detach();
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    has_tasks_.notify_one();
  }

 private:
  static constexpr std::chrono::seconds idle_life{5};

  void work() {
    std::unique_lock lock(mutex_);
    while (has_tasks_.wait_for(lock, idle_life, [&] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, {})();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable has_tasks_;
  std::deque<std::function<void()>> tasks_;
  int idle_ = 0;
  int generation_ = fork_generation();
};

Workers& workers() {
  // Never destroyed: threads sleep on it until the process ends.
  static Workers* current = nullptr;
  const auto lock = hold(Lock::background);
  if (current == nullptr || current->has_lost_its_threads()) current = new Workers;
  return *current;
}

}  // namespace

void run_in_background(std::function<void()> task) { workers().run(std::move(task)); }

}  // namespace twinfold::runtime
