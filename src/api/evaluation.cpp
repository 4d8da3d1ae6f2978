#include "twinfold/evaluation.hpp"

#include <algorithm>

#include "api/arrays.hpp"
#include "eval/jobs.hpp"
#include "eval/ring.hpp"
#include "eval/settle.hpp"
#include "runtime/backend.hpp"
#include "runtime/counters.hpp"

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

void release_memory() {
  engine::release_rings();
  runtime::release_cached_memory();
}

}  // namespace twinfold
