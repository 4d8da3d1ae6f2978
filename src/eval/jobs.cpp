#include "eval/jobs.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ranges>

#include "core/blocking.hpp"
#include "core/fail.hpp"

#include "graph/lock.hpp"
#include "graph/storage.hpp"
#include "runtime/background.hpp"
#include "runtime/locks.hpp"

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
      if (generation_ != runtime::fork_generation())
        return std::make_exception_ptr(
            Error("this work was submitted by another thread as the process forked"));
      const Blocking blocking;
      is_done_.wait(false);
    }
    return error_;
  }

  /// Once it is done, lets go of its memory, and spoils its results if it failed.
  void retire() {
    for (const graph::Ref<graph::Node>& node : work_.results) {
      if (!error_ || (node->storage != nullptr && node->storage->is_exposed())) continue;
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
  int generation_ = runtime::fork_generation();
};

namespace {

/// Beyond this, submitting waits for the oldest.
constexpr std::size_t most_jobs = 256;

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
  } catch (const Error&) {
    error = std::current_exception();
  }
  if (own.empty()) return error;
  const graph::Lock lock;
  for (const std::shared_ptr<Job>& job : own | std::views::reverse)
    if (const std::exception_ptr failure = finish(job)) error = failure;
  return error;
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
  [[maybe_unused]] static const int handlers =
      pthread_atfork(finish_jobs, nullptr, nullptr) + std::atexit(finish_jobs);
  while (jobs.size() >= most_jobs) finish(jobs.front());
  submission = this;
}

Submission::~Submission() {
  submission = nullptr;
  // Only if no thread could be had.
  carry_out(jobs_, {});
}

Submission* Submission::current() { return submission; }

bool Submission::wants(const plan::Plan& plan, std::span<const Use> uses) {
  return !is_quick(plan) || !obstacles_to(uses).empty();
}

void Submission::add(Work work, std::vector<Use> uses) {
  std::vector<Job::Obstacle> obstacles = obstacles_to(uses);
  for (const graph::Ref<graph::Node>& result : work.results) uses.push_back(use_of(*result, true));
  jobs.push_back(std::make_shared<Job>(std::move(work), std::move(uses), std::move(obstacles)));
  jobs_.push_back(jobs.back());
}

void Submission::wait_for(Device device) {
  if (device.is_cpu() || std::ranges::count(devices_, device) != 0) return;
  // A job runs on another thread, and must still follow what the caller has queued on its own stream.
  if (runtime::caller_stream().device == device) runtime::backend(device).hand_over();
  devices_.push_back(device);
}

bool Submission::start(const std::function<void(std::exception_ptr)>& on_done) {
  if (jobs_.empty() && devices_.empty()) return false;
  runtime::run_in_background(
      [own = jobs_, devices = devices_, on_done] { on_done(carry_out(own, devices)); });
  jobs_.clear();
  return true;
}

}  // namespace twinfold::engine
