#include "eval/choice.hpp"

#include <unordered_map>

#include "core/fail.hpp"
#include "eval/mirrors.hpp"
#include "eval/placement.hpp"
#include "eval/plan_cache.hpp"
#include "kernel/tuning.hpp"
#include "runtime/backend.hpp"

namespace twinfold::engine {
namespace {

// An H100 on a 16-core Xeon. Where these make it a close call, both devices are timed.
constexpr double start_gpu_ns = 400e6;
constexpr double round_trip_ns = 25e3;
constexpr double link_bytes_per_ns = 45;
constexpr double packed_bytes_per_thread_ns = 5;
constexpr double host_bytes_per_thread_ns = 10;
constexpr double host_bytes_per_ns = 100;
constexpr double gpu_bytes_per_ns = 3000;
constexpr double gpu_operation_bytes_per_ns = 100e3;
/// An estimate may be out by this factor.
constexpr double doubt = 3;
/// The first runs also touch fresh pages.
constexpr int runs_to_trust = 2;
constexpr std::size_t most_timed_problems = 4096;

struct State {
  /// The time that a GPU would have saved so far. It is started once that would have paid for it.
  double regret_ns = 0;
  /// For the CPU and the GPU, by a problem's hash.
  std::unordered_map<std::uint64_t, std::array<Timing, 2>> timings;
};
auto& state = *new State;

struct Load {
  /// Each operation counts the bytes of its result.
  double operation_bytes = 0;
  double read_bytes = 0, mirrored_bytes = 0, written_bytes = 0;
};

Load load_of(const Snapshot& snapshot) {
  const plan::Problem& problem = snapshot.problem();
  Load load;
  for (int index = 0; index < problem.size(); ++index) {
    const plan::Step& step = problem.steps[index];
    if (step.form == graph::Form::stored) continue;
    const bool is_shaped_by_input = step.form == graph::Form::update || step.combines();
    const auto bytes_of = [](const graph::SharedLayout* layout) {
      return static_cast<double>(layout->size * itemsize(layout->dtype));
    };
    const double bytes = bytes_of(is_shaped_by_input ? problem.edges_of(index)[0].layout : step.layout);
    load.operation_bytes += bytes * (step.form == graph::Form::apply ? info(step.operation).cost : 1);
    if (step.is_wanted)
      load.written_bytes += step.form == graph::Form::update ? bytes : bytes_of(step.layout);
  }
  // A stored step is read once, as far as its widest reader reaches.
  static auto& read = *new std::vector<std::int64_t>;
  read.assign(problem.steps.size(), 0);
  for (int index = 0; index < problem.size(); ++index)
    for (const plan::Edge& edge : problem.operands_of(index))
      if (edge.source != plan::none && problem.steps[edge.source].form == graph::Form::stored)
        read[edge.source] =
            std::max(read[edge.source],
                     std::min(edge.layout->extent.bytes(), edge.layout->size * itemsize(edge.layout->dtype)));
  for (int index = 0; index < problem.size(); ++index)
    if (read[index] != 0)
      (has_mirror(snapshot.node(index)) ? load.mirrored_bytes : load.read_bytes) +=
          static_cast<double>(read[index]);
  return load;
}

/// Replaces the estimates by measurements, and tries a device that has none if it might be the faster.
void consult_timings(const Snapshot& snapshot, Device gpu, Choice& choice) {
  if (state.timings.size() >= most_timed_problems) state.timings.clear();
  auto& [on_cpu, on_gpu] = state.timings[hash_of(snapshot.problem())];
  const bool expects_gpu = choice.gpu_ns < choice.cpu_ns;
  const auto trusted = [](const Timing& timing) { return timing.runs >= runs_to_trust; };
  if (trusted(on_cpu)) choice.cpu_ns = on_cpu.best_ns;
  if (trusted(on_gpu)) choice.gpu_ns = on_gpu.best_ns;
  bool takes_gpu =
      choice.gpu_ns / (trusted(on_gpu) ? 1 : doubt) < choice.cpu_ns / (trusted(on_cpu) ? 1 : doubt);
  // A loser that was expected to win, or came close, gets another try, ever more rarely.
  const bool is_in_doubt = takes_gpu != expects_gpu || std::max(choice.cpu_ns, choice.gpu_ns) <
                                                           2 * std::min(choice.cpu_ns, choice.gpu_ns);
  const std::int64_t wins = (takes_gpu ? on_gpu : on_cpu).runs, losses = (takes_gpu ? on_cpu : on_gpu).runs;
  if (is_in_doubt && losses >= runs_to_trust && losses < 16 && wins >= 1 << 2 * (losses - 1))
    takes_gpu = !takes_gpu;
  choice.device = takes_gpu ? gpu : cpu;
  choice.timing = takes_gpu ? &on_gpu : &on_cpu;
}

}  // namespace

std::string Choice::reason() const {
  return std::format(" (auto: about {:.3g} ms on the CPU, and {:.3g} ms through a GPU{})", cpu_ns / 1e6,
                     gpu_ns / 1e6, runtime::has_started_gpu() ? "" : ", were one started");
}

Choice choose_device(const Snapshot& snapshot, bool is_rehearsal) {
  const Machine& host = runtime::backend(cpu).machine();
  const Load load = load_of(snapshot);
  const double bytes = load.read_bytes + load.mirrored_bytes + load.written_bytes;
  const double link_rate = std::min(link_bytes_per_ns, packed_bytes_per_thread_ns * host.processors);
  const double upload_ns = load.read_bytes / link_rate;
  const double resident_ns =
      round_trip_ns + load.written_bytes / link_rate +
      std::max(bytes / gpu_bytes_per_ns, load.operation_bytes / gpu_operation_bytes_per_ns);
  Choice choice{
      .device = cpu,
      .cpu_ns = std::max(bytes / std::min(host_bytes_per_ns, host_bytes_per_thread_ns * host.processors),
                         load.operation_bytes /
                             (kernel::cpu_tuning.operations_per_ns * host.vector_bytes * host.processors)),
      .gpu_ns = resident_ns + upload_ns};
  if (choice.cpu_ns * doubt < round_trip_ns) return choice;

  // Within a call, an upload serves the evaluations that follow. It is made once it would have paid by now.
  Route& own = route();
  const double call_regret_ns =
      own.keeps_mirrors ? std::max(own.regret_ns + choice.cpu_ns - resident_ns, 0.0) : 0;
  const double gain_ns = std::max(choice.cpu_ns - choice.gpu_ns, call_regret_ns - upload_ns);
  const double regret_ns = state.regret_ns + std::clamp(gain_ns, 0.0, choice.cpu_ns);
  if (!is_rehearsal) {
    own.regret_ns = call_regret_ns;
    state.regret_ns = regret_ns;
  }
  if (!runtime::has_started_gpu() && regret_ns < start_gpu_ns) return choice;
  if (gain_ns <= 0 && choice.gpu_ns > choice.cpu_ns * doubt) return choice;

  const Device gpu = best_device();
  if (gpu.is_cpu()) return choice;
  if (own.keeps_mirrors || load.mirrored_bytes > 0)
    choice.device = gain_ns > 0 ? gpu : cpu;
  else
    consult_timings(snapshot, gpu, choice);
  return choice;
}

}  // namespace twinfold::engine
