#include "eval/plan_cache.hpp"

#include <xxhash.h>

#include <cstring>
#include <unordered_map>

#include "runtime/counters.hpp"
#include "runtime/kernel_cache.hpp"

namespace twinfold::engine {
namespace {

/// A generation ends when its plans have this many steps and launches in all: a few megabytes.
constexpr std::size_t generation_weight = 1 << 14;

struct Entry {
  plan::Problem problem;
  Device device;
  /// The problem names layouts by address, so they must live as long as it does.
  std::vector<graph::LayoutRef> layouts;
  std::shared_ptr<const plan::Plan> ready;

  std::size_t weight() const { return problem.steps.size() + 4 * ready->stages.size(); }
};

using Generation = std::unordered_map<std::uint64_t, Entry>;

/// An entry that goes unused for a whole generation is dropped.
struct Cache {
  Generation young, old;
  std::size_t young_weight = 0;
  /// The young entry that was used last. Comparing with it takes a fifth as long as hashing.
  const Entry* latest = nullptr;

  const Entry& keep(std::uint64_t hash, Entry entry) {
    if (young_weight > generation_weight) {
      latest = nullptr;
      old = std::exchange(young, {});
      young_weight = 0;
    }
    young_weight += entry.weight();
    return young.insert_or_assign(hash, std::move(entry)).first->second;
  }
};

auto& cache = *new Cache;

template <class T>
std::uint64_t hash_items(const std::vector<T>& items, std::uint64_t seed) {
  static_assert(std::has_unique_object_representations_v<T>);
  return XXH3_64bits(items.data(), items.size() * sizeof(T)) + seed * 31;
}

template <class T>
bool same_bytes(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

void load_kernels(std::span<plan::Launch> launches, Device device) {
  for (plan::Launch& launch : launches)
    launch.kernel =
        runtime::find_kernel(device, std::exchange(launch.key, {}), std::exchange(launch.build, {}));
}

Entry make_entry(const plan::Problem& problem, Device device) {
  const Machine& machine = runtime::backend(device).machine();
  plan::Plan plan = plan::make_plan(problem, machine, runtime::backend(cpu).machine());
  ++runtime::counters.plans;
  for (plan::Plan::Stage& stage : plan.stages) {
    if (auto* launch = std::get_if<plan::Launch>(&stage)) {
      load_kernels({launch, 1}, device);
      continue;
    }
    for (plan::Stream::Launches& launches : std::get<plan::Stream>(stage).variants) {
      load_kernels(launches.pack, cpu);
      load_kernels(launches.run, device);
      load_kernels(launches.unpack, cpu);
    }
  }
  Entry entry{problem, device, {}, std::make_shared<const plan::Plan>(std::move(plan))};
  for (const plan::Step& step : problem.steps) entry.layouts.emplace_back(step.layout);
  for (const plan::Edge& edge : problem.edges) entry.layouts.emplace_back(edge.layout);
  return entry;
}

bool matches(const Entry& entry, const plan::Problem& problem, Device device) {
  return entry.device == device && entry.problem.spare_bytes == problem.spare_bytes &&
         same_bytes(entry.problem.steps, problem.steps) && same_bytes(entry.problem.edges, problem.edges);
}

const Entry& find_entry(const plan::Problem& problem, Device device) {
  const std::uint64_t hash = hash_of(problem) + static_cast<std::uint64_t>(device.gpu_index());
  const auto find = [&](const Generation& generation) {
    const auto found = generation.find(hash);
    return found != generation.end() && matches(found->second, problem, device) ? &found->second : nullptr;
  };
  if (const Entry* entry = find(cache.young)) return *entry;
  if (find(cache.old) != nullptr) return cache.keep(hash, std::move(cache.old.extract(hash).mapped()));
  return cache.keep(hash, make_entry(problem, device));
}

}  // namespace

std::uint64_t hash_of(const plan::Problem& problem) {
  return hash_items(problem.steps,
                    hash_items(problem.edges, static_cast<std::uint64_t>(problem.spare_bytes)));
}

const std::shared_ptr<const plan::Plan>& find_plan(const plan::Problem& problem, Device device) {
  if (cache.latest == nullptr || !matches(*cache.latest, problem, device))
    cache.latest = &find_entry(problem, device);
  return cache.latest->ready;
}

}  // namespace twinfold::engine
