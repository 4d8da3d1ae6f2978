// Plans that run in the background.
//
// The graph takes a job's results for stored as soon as the job is made. So whoever touches stored memory
// must first wait for the jobs that use it. Those are found by address, which covers wrapped buffers that
// overlap.
#pragma once

#include <functional>

#include "eval/snapshot.hpp"
#include "plan/plan.hpp"

namespace twinfold::engine {

/// Some memory, and how it is used.
struct Use {
  const std::byte* begin;
  const std::byte* end;
  bool writes;
};

Use use_of(const graph::Node& stored, bool writes);

/// Waits for the jobs that stand in the way, and throws the error of one that should have written the memory.
void await_jobs(const Use& use);
void await_jobs(const Snapshot& snapshot);

/// Waits for all of them. It takes the lock itself.
void finish_jobs();

/// Something to run, and the memory that it needs.
struct Work {
  /// It must not touch the graph.
  std::function<void()> run;
  std::vector<runtime::Memory> temporaries;
  std::vector<graph::Ref<graph::Node>> sources, results;
};

class Job;

/// While it lives, evaluations hand it their work. It needs the graph's lock for all that time.
class Submission {
 public:
  Submission();
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

  /// Null if there is none.
  static Submission* current();

  /// Whether the plan had better be a job than run on this thread. If not, no job stands in its way.
  static bool wants(const plan::Plan& plan, std::span<const Use> uses);
  /// `stores` is where the results that are still pending will be. It gives the job's own copy of the work,
  /// or throws and adds nothing.
  Work& add(Work work, std::vector<Use> uses, std::span<const Use> stores = {});
  /// Has the submission end only when the device has caught up.
  void wait_for(Device device);

  /// Starts the jobs, and afterwards calls `on_done` with the first error or with null. If there is nothing
  /// to wait for, it returns false instead. If no thread can be had, it does it all before it returns.
  /// `help` is as for `FusedCall::submit`.
  bool start(const std::function<void(std::exception_ptr)>& on_done, std::function<void()>* help = nullptr);

 private:
  std::vector<std::shared_ptr<Job>> jobs_;
  std::vector<Device> devices_;
};

/// The stored memory that a snapshot's plan will read or overwrite.
std::vector<Use> uses_of(const Snapshot& snapshot);

}  // namespace twinfold::engine
