#include "eval/jobs.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <ranges>
#include <system_error>

#include "core/blocking.hpp"
#include "graph/lock.hpp"
#include "graph/storage.hpp"
#include "runtime/background.hpp"

namespace twinfold::engine {

class Job {
 public:
  /// An earlier job that stands in the way.
  struct Obstacle {
    std::shared_ptr<Job> job;
    bool is_source;
  };

  Job(Work work, std::vector<Use> uses, std::vector<Obstacle> obstacles)
      : work_(std::move(work)), uses_(std::move(uses)), obstacles_(std::move(obstacles)) {}

  Work& work() { return work_; }

  /// Whether it writes memory that overlaps, or with `also_reads` uses it in any way.
  bool touches(const Use& use, bool also_reads) const {
    return std::ranges::any_of(uses_, [&](const Use& own) {
      return (own.writes || also_reads) && std::less()(own.begin, use.end) && std::less()(use.begin, own.end);
    });
  }

  /// Needs no lock.
  void run() noexcept {
    try {
      for (const auto& [job, is_source] : std::exchange(obstacles_, {}))
        if (const std::exception_ptr error = job->wait(); error && is_source) std::rethrow_exception(error);
      work_.run();
    } catch (...) {
      error_ = std::current_exception();
    }
    is_done_ = true;
    is_done_.notify_all();
  }

  std::exception_ptr wait() const {
    if (!is_done_) {
      const Blocking blocking;
      is_done_.wait(false);
    }
    return error_;
  }

  /// Once it is done, lets go of its memory, and spoils its results if it failed.
  void retire() {
    for (const graph::Ref<graph::Node>& node : work_.results) {
      if (!error_ || node->is_optional || (node->storage != nullptr && node->storage->is_exposed())) continue;
      node->form = graph::Form::failed;
      node->error = error_;
    }
    work_ = {};
  }

 private:
  Work work_;
  std::vector<Use> uses_;
  std::vector<Obstacle> obstacles_;
  std::exception_ptr error_;
  std::atomic<bool> is_done_ = false;
};

namespace {

/// Beyond this, submitting waits for the oldest.
constexpr std::size_t most_jobs = 256;
/// Under half of what it costs to have another thread wait for a GPU, and to be woken by it.
constexpr std::chrono::microseconds hand_off_time{20};

/// Those not yet retired, the oldest first.
auto& jobs = *new std::vector<std::shared_ptr<Job>>;
Submission* submission = nullptr;

std::exception_ptr finish(const std::shared_ptr<Job> job) {
  std::exception_ptr error = job->wait();
  job->retire();
  std::erase(jobs, job);
  return error;
}

std::vector<Job::Obstacle> obstacles_to(std::span<const Use> uses) {
  std::vector<Job::Obstacle> obstacles;
  for (const std::shared_ptr<Job>& job : jobs) {
    if (std::ranges::any_of(uses, [&](const Use& use) { return job->touches(use, use.writes); }))
      obstacles.push_back(
          {job, std::ranges::any_of(uses, [&](const Use& use) { return job->touches(use, false); })});
  }
  return obstacles;
}

void await(std::span<const Use> uses) {
  for (const auto& [job, is_source] : obstacles_to(uses))
    if (const std::exception_ptr error = finish(job); error && is_source) std::rethrow_exception(error);
}

/// Whether starting it takes less time than handing it to another thread would.
bool is_quick(const plan::Plan& plan) {
  return std::ranges::all_of(plan.stages, [](const plan::Plan::Stage& stage) {
    const auto* launch = std::get_if<plan::Launch>(&stage);
    return launch != nullptr && !launch->grid.parallel;
  });
}

/// Runs the jobs, and then waits for the devices. Gives the first error.
std::exception_ptr carry_out(std::span<const std::shared_ptr<Job>> own, std::span<const Device> devices) {
  for (const std::shared_ptr<Job>& job : own) job->run();
  std::exception_ptr error;
  try {
    for (const Device device : devices) runtime::backend(device).wait();
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  if (own.empty()) return error;
  const graph::Lock lock;
  for (const std::shared_ptr<Job>& job : own | std::views::reverse)
    if (const std::exception_ptr failure = finish(job)) error = failure;
  return error;
}

/// It retires none, which could run the caller's code in the middle of a fork.
void wait_before_fork() {
  for (const std::shared_ptr<Job>& job : jobs) job->wait();
}

void finish_at_exit() {
  // A binding's threads may have been stopped for good, holding the lock. This one holds it if a signal's
  // handler has called `exit`.
  if (Blocking::has_hooks() || graph::Lock::is_held_by_this_thread()) return;
  // If a callback has called `exit`, others may be waiting for it.
  runtime::is_background_thread() ? finish_jobs() : runtime::finish_background_tasks();
}

void arrange_to_finish_at_exit() {
  // The linker discards this library's calls of `std::atexit`: see codegen/no_exit_destructors.cpp.
  [[maybe_unused]] static const int handler = on_exit([](int, void*) { finish_at_exit(); }, nullptr);
  // That runs after the destructors of later globals, and after the handlers of a GPU driver loaded later.
  // The exiting thread's own objects are destroyed before any of those.
  thread_local const struct Sentinel {
    ~Sentinel() {
      if (gettid() == getpid()) finish_at_exit();
    }
  } sentinel;
}

}  // namespace

Use use_of(const graph::Node& stored, bool writes) {
  const Extent extent = stored.layout->extent;
  return {stored.buffer.data + extent.begin, stored.buffer.data + extent.end, writes};
}

std::vector<Use> uses_of(const Snapshot& snapshot) {
  std::vector<Use> uses;
  for (int step = 0; step < snapshot.problem().size(); ++step)
    if (const graph::Node& node = snapshot.node(step); !node.is_pending())
      uses.push_back(use_of(node, node.is_overwritten));
  return uses;
}

void await_jobs(const Use& use) {
  if (!jobs.empty()) await({&use, 1});
}

void await_jobs(const Snapshot& snapshot) {
  if (!jobs.empty()) await(uses_of(snapshot));
}

void finish_jobs() {
  const graph::Lock lock;
  while (!jobs.empty()) finish(jobs.front());
}

Submission::Submission() {
  // Neither a forked child nor the end of the process may find a job half done.
  graph::Lock::before_fork(wait_before_fork);
  arrange_to_finish_at_exit();
  while (jobs.size() >= most_jobs) finish(jobs.front());
  submission = this;
}

Submission::~Submission() {
  submission = nullptr;
  // Jobs are left only if an exception came before they were started.
  carry_out(jobs_, {});
}

Submission* Submission::current() { return submission; }

bool Submission::wants(const plan::Plan& plan, std::span<const Use> uses) {
  return !is_quick(plan) || !obstacles_to(uses).empty();
}

Work& Submission::add(Work work, std::vector<Use> uses, std::span<const Use> stores) {
  std::vector<Job::Obstacle> obstacles = obstacles_to(uses);
  uses.append_range(stores);
  const auto job = std::make_shared<Job>(std::move(work), std::move(uses), std::move(obstacles));
  // A job in only one of the lists would be waited for and never run.
  jobs.reserve(std::bit_ceil(jobs.size() + 1));
  jobs_.push_back(job);
  jobs.push_back(job);
  return job->work();
}

void Submission::wait_for(Device device) {
  if (device.is_cpu() || std::ranges::contains(devices_, device)) return;
  // A job runs on another thread, and must still follow what the caller has queued on its own stream.
  if (runtime::caller_stream().device == device) runtime::backend(device).hand_over();
  devices_.push_back(device);
}

bool Submission::start(const std::function<void(std::exception_ptr)>& on_done, std::function<void()>* help) {
  const auto is_soon_idle = [](Device device) {
    return runtime::backend(device).is_idle_within(hand_off_time);
  };
  if (jobs_.empty() && std::ranges::all_of(devices_, is_soon_idle)) return false;
  try {
    std::function<void()> take_over = runtime::run_in_background(
        [own = jobs_, devices = devices_, on_done] { on_done(carry_out(own, devices)); });
    if (help != nullptr) *help = std::move(take_over);
  } catch (const std::system_error&) {
    // The system has refused a thread. Whatever `on_done` evaluates is no part of this submission.
    submission = nullptr;
    on_done(carry_out(std::exchange(jobs_, {}), devices_));
  }
  jobs_.clear();
  return true;
}

}  // namespace twinfold::engine
