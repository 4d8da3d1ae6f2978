#include "twinfold/fuse.hpp"

#include "api/arrays.hpp"
#include "eval/placement.hpp"
#include "eval/sharing.hpp"
#include "runtime/backend.hpp"

namespace twinfold {
namespace {

/// The calls in progress on one thread.
struct Calls {
  int depth = 0;
  std::vector<graph::Ref<graph::Storage>> borrowed;
  std::vector<graph::Node*> outputs;
};
thread_local Calls calls;

}  // namespace

FusedCall::FusedCall(std::optional<Device> device)
    : outer_device_(engine::host_work_device()), first_borrowed_(calls.borrowed.size()) {
  if (device) {
    runtime::backend(*device);
    engine::host_work_device() = device;
  }
  ++calls.depth;
}

FusedCall::~FusedCall() {
  try {
    if (!finished_) finish({});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the function's own exception is on its way out
  }
}

void FusedCall::borrow(const Array& argument) {
  const graph::Ref<graph::Storage>& storage = argument.view().storage;
  const graph::Lock lock;
  if (calls.borrowed.size() == first_borrowed_) start_ = graph::backlog().next_sequence;
  calls.borrowed.push_back(storage);
  engine::begin_loan(*storage);
}

void FusedCall::finish(std::span<const Array> outputs) {
  const graph::Lock lock;
  Calls& own = calls;
  // Inside another call, the outputs can wait and fuse with what follows, unless that runs elsewhere.
  own.outputs.clear();
  if (own.depth == 1 || engine::host_work_device() != outer_device_)
    for (const Array& output : outputs) own.outputs.push_back(output.view().storage->current.get());

  finished_ = true;
  const auto leave = [&] {
    own.borrowed.resize(first_borrowed_);
    engine::host_work_device() = outer_device_;
    --own.depth;
  };
  try {
    engine::end_loans(std::span(own.borrowed).subspan(first_borrowed_),
                      own.depth == 1 ? start_ : graph::backlog().next_sequence, own.outputs);
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

bool FusedCall::is_active() { return calls.depth > 0; }

}  // namespace twinfold
