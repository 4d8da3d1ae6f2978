#include "eval/sharing.hpp"

#include <algorithm>

#include "core/at_exit.hpp"
#include "eval/jobs.hpp"
#include "eval/loans.hpp"
#include "eval/mirrors.hpp"
#include "eval/settle.hpp"
#include "runtime/backend.hpp"

namespace twinfold::engine {
namespace {

using graph::Node;
using graph::Ref;
using graph::Storage;

struct State {
  /// The only exposed storages that can have pending readers or writers.
  Loans on_loan;
  /// Kept between calls for their capacity.
  std::vector<Node*> values, released;
  /// Exports of managed and pinned memory.
  int host_exports = 0;
};
auto& state = *new State;

bool overlap(const Storage& a, const Storage& b) {
  if (&a == &b || !b.is_exposed() || a.current->device != b.current->device) return false;
  const Extent first = a.current->layout->extent, second = b.current->layout->extent;
  const std::int64_t distance = b.origin - a.origin;
  return first.begin < distance + second.end && distance + second.begin < first.end &&
         may_overlap(*a.current->layout, *b.current->layout, distance);
}

template <class Visit>
void for_each_overlapping_loan(const Storage& storage, const Visit& visit) {
  state.on_loan.for_each_near(storage, [&](Storage& other) {
    if (overlap(storage, other)) visit(other);
  });
}

void take_over(const Storage& storage) {
  if (!storage.current->device.is_cpu()) runtime::backend(storage.current->device).take_over();
}

/// The versions of storages to settle, and the ones that nothing may go on reading.
class Settlement {
 public:
  Settlement() = default;
  Settlement(const Settlement&) = delete;
  Settlement& operator=(const Settlement&) = delete;
  ~Settlement() {
    state.values.clear();
    state.released.clear();
  }

  static void store(Node& value) {
    if (value.is_pending()) state.values.push_back(&value);
  }

  static void release(const Storage& storage) {
    Node* version = storage.current.get();
    store(*version);
    // Whatever reads an older version is found through the update, which overwrites it.
    if (version->references > 1) state.released.push_back(version);
  }

  static void run() {
    if (!state.values.empty() || !state.released.empty()) settle(state.values, state.released);
  }
};

}  // namespace

bool may_share_memory(const Storage& a, const Storage& b) {
  return &a == &b || (a.is_exposed() && overlap(a, b));
}

void begin_export(Storage& storage) {
  evaluate(*storage.current);
  if (storage.is_exposed()) before_writing(storage, *storage.current);
  const Settlement settlement;
  Settlement::release(storage);
  Settlement::run();
  await_jobs(use_of(*storage.current, true));
  drop_mirror(*storage.current);
  storage.origin = storage.current->buffer.data;
  ++storage.exposures;
  // Through this export, others can reach every borrowed buffer that overlaps it.
  for_each_overlapping_loan(storage, [](Storage& other) { other.borrowed_exposures = 0; });
  state.host_exports += storage.is_shared_with_host() ? 1 : 0;
}

void hand_over(Device device) {
  if (device.is_cpu()) return;
  // The host is on no stream.
  runtime::Backend& backend = runtime::backend(device);
  state.host_exports > 0 ? backend.wait() : backend.hand_over();
}

void end_export(Storage& storage) {
  --storage.exposures;
  state.host_exports -= storage.is_shared_with_host() ? 1 : 0;
  storage.borrowed_exposures = std::min(storage.borrowed_exposures, storage.exposures);
}

void begin_loan(Storage& storage) {
  if (storage.is_volatile()) take_over(storage);
  if (storage.borrowers++ > 0) return;
  storage.borrowed_exposures = storage.exposures;
  if (storage.is_exposed()) state.on_loan.add(storage);
}

void end_loans(std::span<const Ref<Storage>> storages, std::uint64_t since, std::span<Node* const> outputs) {
  const Settlement settlement;
  Device shared_gpu;
  for (const Ref<Storage>& storage : storages) --storage->borrowers;
  state.on_loan.drop_returned(storages);
  for (const Ref<Storage>& storage : storages) {
    if (storage->borrowers > 0) continue;
    storage->borrowed_exposures = 0;
    if (storage->is_exposed()) {
      Settlement::release(*storage);
      if (!storage->current->device.is_cpu()) shared_gpu = storage->current->device;
    } else if (storage->current->sequence >= since) {
      Settlement::store(*storage->current);
    }
  }
  for (Node* output : outputs) Settlement::store(*output);
  const AtExit drop_mirrors([&] {
    for (const Ref<Storage>& storage : storages)
      if (storage->is_volatile()) drop_mirror(*storage->current);
  });
  Settlement::run();
  Submission::current() != nullptr ? Submission::current()->wait_for(shared_gpu) : hand_over(shared_gpu);
  for (const Node* output : outputs)
    if (output->form == graph::Form::failed) std::rethrow_exception(output->error);
}

void before_reading(const Storage& storage) {
  if (storage.is_volatile()) take_over(storage);
  state.on_loan.for_each_near(storage, [&](const Storage& other) {
    if (other.current->is_pending() && overlap(storage, other)) evaluate(*other.current);
  });
}

void before_writing(const Storage& storage, Node& value) {
  if (storage.is_volatile()) take_over(storage);
  const Settlement settlement;
  for_each_overlapping_loan(storage, Settlement::release);
  for (const graph::Input& input : value.used_inputs())
    if (input.node && input.node->storage != nullptr && overlap(storage, *input.node->storage))
      Settlement::store(value);
  Settlement::run();
  for_each_overlapping_loan(storage, [](const Storage& other) { drop_mirror(*other.current); });
}

}  // namespace twinfold::engine
