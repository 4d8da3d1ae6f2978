#include "twinfold/fuse.hpp"

#include "api/arrays.hpp"
#include "core/at_exit.hpp"
#include "eval/mirrors.hpp"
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
    : outer_device_(engine::route().device), first_borrowed_(calls.borrowed.size()) {
  if (device) {
    runtime::backend(*device);
    engine::route() = {*device, true};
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
  engine::Route& route = engine::route();
  const bool ends_route = route.device != outer_device_;
  // Inside another call, the outputs can wait and fuse with what follows, unless that runs elsewhere.
  own.outputs.clear();
  if (own.depth == 1 || ends_route)
    for (const Array& output : outputs) own.outputs.push_back(output.view().storage->current.get());

  finished_ = true;
  route.keeps_mirrors = route.keeps_mirrors && !ends_route;
  const AtExit leave([&] {
    if (ends_route) {
      engine::drop_own_mirrors();
      route = {outer_device_, true};
    }
    own.borrowed.resize(first_borrowed_);
    --own.depth;
  });
  engine::end_loans(std::span(own.borrowed).subspan(first_borrowed_),
                    own.depth == 1 || ends_route ? start_ : graph::backlog().next_sequence, own.outputs);
}

bool FusedCall::is_active() { return calls.depth > 0; }

}  // namespace twinfold
