#include "twinfold/evaluation.hpp"

#include <algorithm>

#include "api/arrays.hpp"
#include "eval/jobs.hpp"
#include "eval/ring.hpp"
#include "eval/settle.hpp"
#include "runtime/backend.hpp"
#include "runtime/counters.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/disk_cache.hpp"

namespace twinfold {
namespace {

std::vector<graph::Node*> current_versions(std::span<const Array> arrays) {
  std::vector<graph::Node*> nodes;
  for (const Array& array : arrays) nodes.push_back(array.view().storage->current.get());
  return nodes;
}

}  // namespace

void eval(std::span<const Array> arrays) {
  {
    const graph::Lock lock;
    const std::vector<graph::Node*> nodes = current_versions(arrays);
    engine::evaluate(nodes);
    for (const graph::Node* node : nodes) engine::await_jobs(engine::use_of(*node, false));
  }
  Device waited;
  for (const Array& array : arrays)
    if (array.device() != waited) runtime::backend(waited = array.device()).wait();
}

void synchronize(Device device) {
  engine::finish_jobs();
  runtime::backend(device).wait();
}

std::string explain(std::span<const Array> arrays) {
  const graph::Lock lock;
  return engine::explain(current_versions(arrays));
}

Stats stats() {
  const runtime::Counters& counters = runtime::counters;
  return {.compiles = counters.compiles,
          .disk_hits = counters.disk_hits,
          .plans = counters.plans,
          .launches = counters.launches,
          .allocations = counters.allocations,
          .bytes_in_use = counters.bytes_in_use,
          .bytes_cached = counters.bytes_cached,
          .bytes_uploaded = counters.bytes_uploaded,
          .bytes_downloaded = counters.bytes_downloaded};
}

std::vector<std::pair<std::string, std::string>> environment() {
  const Machine& host = runtime::backend(cpu).machine();
  std::vector<std::pair<std::string, std::string>> facts{
      {"cpu", describe(cpu)}, {"vector width", std::format("{} bits", 8 * host.vector_bytes)}};
  for (int index = 0; index < std::max(runtime::cuda::gpu_count(), 1); ++index) {
    const Device gpu = Device::cuda(index);
    try {
      const runtime::Backend& backend = runtime::backend(gpu);
      const int capability = backend.cuda_versions().compute_capability;
      facts.emplace_back(gpu.name(),
                         std::format("{}, {} MiB, compute capability {}.{}", backend.description(),
                                     backend.capacity() >> 20, capability / 10, capability % 10));
      if (index == 0)
        facts.emplace_back("driver", std::format("for CUDA {}", backend.cuda_versions().driver_major));
    } catch (const Error& error) {
      facts.emplace_back(gpu.name(), error.what());
    }
  }
  facts.emplace_back("kernel cache", runtime::DiskCache::default_parent());
  return facts;
}

void release_memory() {
  engine::release_rings();
  runtime::release_cached_memory();
}

}  // namespace twinfold
