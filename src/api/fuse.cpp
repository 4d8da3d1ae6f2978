#include "twinfold/fuse.hpp"

#include "api/arrays.hpp"
#include "core/at_exit.hpp"
#include "core/per_thread.hpp"
#include "eval/jobs.hpp"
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

}  // namespace

FusedCall::FusedCall(Placement placement)
    : outer_(engine::route().placement), first_borrowed_(per_thread<Calls>().borrowed.size()) {
  if (placement.device) runtime::backend(*placement.device);
  if (placement != Placement() && placement != outer_) engine::route() = {placement, true};
  ++per_thread<Calls>().depth;
}

FusedCall::~FusedCall() {
  try {
    if (!finished_) finish({});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the function's own exception is on its
                                     // way out
  }
}

void FusedCall::borrow(const Array& argument) {
  const graph::Ref<graph::Storage>& storage = argument.view().storage;
  const graph::Lock lock;
  auto& borrowed = per_thread<Calls>().borrowed;
  if (borrowed.size() == first_borrowed_) start_ = graph::backlog().next_sequence;
  engine::begin_loan(*storage);
  borrowed.push_back(storage);
  borrows_outside_memory_ = borrows_outside_memory_ || storage->is_exposed();
}

void FusedCall::finish(std::span<const Array> outputs) { finish(outputs, per_thread<Calls>().depth > 1); }

std::function<void()> FusedCall::submit(std::span<const Array> outputs,
                                        std::function<void(std::exception_ptr)> on_done) {
  std::exception_ptr early;
  {
    const graph::Lock lock;
    engine::Submission submission;
    try {
      finish(outputs, /*may_wait=*/false);
      for (const Array& output : outputs) submission.wait_for(output.device());
    } catch (const std::exception&) {
      early = std::current_exception();
    }
    std::function<void()> help;
    if (submission.start([=](const std::exception_ptr& late) { on_done(early ? early : late); }, &help))
      return help;
  }
  on_done(early);
  return {};
}

void FusedCall::finish(std::span<const Array> outputs, bool may_wait) {
  const graph::Lock lock;
  Calls& own = per_thread<Calls>();
  engine::Route& route = engine::route();
  const bool ends_route = route.placement != outer_;
  // Inside another call, the outputs can wait and fuse with what follows, unless that runs elsewhere.
  const bool settles = !may_wait || ends_route;
  own.outputs.clear();
  if (settles)
    for (const Array& output : outputs) own.outputs.push_back(output.view().storage->current.get());

  finished_ = true;
  route.keeps_mirrors = route.keeps_mirrors && !ends_route;
  const AtExit leave([&] {
    if (ends_route) {
      engine::drop_own_mirrors();
      route = {outer_, true};
    }
    own.borrowed.resize(first_borrowed_);
    --own.depth;
  });
  engine::end_loans(std::span(own.borrowed).subspan(first_borrowed_),
                    settles ? start_ : graph::backlog().next_sequence, own.outputs);
}

bool FusedCall::is_active() { return per_thread<Calls>().depth > 0; }

}  // namespace twinfold
