#include "raw/blocks.hpp"

#include <boost/context/fiber.hpp>
#include <deque>
#include <vector>

#include "core/at_exit.hpp"
#include "core/blocking.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/per_thread.hpp"
#include "raw/checker.hpp"
#include "raw/stack.hpp"
#include "raw/trap.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace twinfold::raw {
namespace {

namespace context = boost::context;
using twinfold_raw::Meeting;
using twinfold_raw::Run;
using twinfold_raw::Wait;

constexpr std::int64_t least_parallel_threads = 2048;

/// A host thread's memory, kept between launches. Pages that are never touched cost nothing.
struct Memory {
  struct alignas(64) Shared {
    std::array<std::byte, runtime::Geometry::most_shared_bytes> bytes;
  };

  std::unique_ptr<Shared> shared = std::make_unique_for_overwrite<Shared>();
  std::deque<Stack> stacks;
};

/// Lends a fiber a stack that something else owns.
struct BorrowedStack {
  context::stack_context allocate() const { return {.size = Stack::bytes, .sp = stack->top()}; }
  void deallocate(context::stack_context&) const {}
  const Stack* stack;
};

class Scheduler : Run {
 public:
  Scheduler(twinfold_raw::Entry entry, const runtime::Geometry& geometry, void** values, Checker* checker)
      : Run{}, entry_(entry), geometry_(geometry), checker_(checker) {
    Memory& memory = per_thread<Memory>();
    memory_ = &memory;
    std::ranges::copy(geometry.grid, grid);
    std::ranges::copy(geometry.block, block);
    arguments = values;
    dynamic_shared = memory.shared.get();
    if (checker != nullptr)
      checker->add_shared("dynamic shared memory", {memory.shared->bytes.data(), geometry.shared_bytes});
    wait = [](Run* run, Wait kind, unsigned mask, unsigned long long value, int line) {
      return static_cast<Scheduler*>(run)->suspend({kind, mask, value, line});
    };
    touch = [](Run* run, const volatile void* address, unsigned long bytes, twinfold_raw::Touch kind,
               const void* code) {
      static_cast<Scheduler*>(run)->check(static_cast<const std::byte*>(const_cast<const void*>(address)),
                                          bytes, kind, code);
    };
    stop = [](Run* run, const char* reason, int line) {
      Stack::probe();
      fail<KernelError>("line {}: {} in {}", line, reason, static_cast<Scheduler*>(run)->current_thread());
    };
  }

  void run(std::int64_t first, std::int64_t end) {
    const auto body = [&] { take_turns(first, end); };
    if (const std::optional<Fault> fault = trap_.run(std::cref(body))) abandon(*fault);
  }

 private:
  struct Request {
    Wait kind;
    unsigned mask;
    unsigned long long value;
    int line;
  };
  struct Waiter {
    context::fiber fiber;
    int thread;
    const Stack* stack;
    Request request;
  };

  std::string current_thread() const { return describe_thread(geometry_, block_number, thread_number); }

  void take_turns(std::int64_t first, std::int64_t end) {
    while (first < end) {
      waiting_.clear();
      if (!start(first, end, 0)) return;
      const std::int64_t stuck = block_number;
      while (waiting_.back().thread + 1 < geometry_.threads() &&
             start(stuck, stuck + 1, waiting_.back().thread + 1)) {
      }
      while (!waiting_.empty()) {
        if (!release_warps()) release_block();
        std::erase_if(waiting_, [](const Waiter& waiter) { return !waiter.fiber; });
      }
      first = stuck + 1;
    }
  }

  [[noreturn]] void abandon(const Fault& fault) {
    // Destroying a fiber would unwind its stack, which the kernel may have damaged. Fibers own nothing.
    std::construct_at(&scheduler_);
    for (Waiter& waiter : waiting_) std::construct_at(&waiter.fiber);
    if (fault.signal == SIGFPE) fail<KernelError>("an integer division by zero, or one that overflows");
    if (fault.signal == SIGILL)
      fail<KernelError>("an illegal instruction, which a compiler puts where behaviour is undefined");
    if (fault.address && std::ranges::any_of(memory_->stacks, [&](const Stack& stack) {
          return stack.guards(*fault.address);
        }))
      fail<KernelError>("a stack overflow: a thread has 512 KiB for its local variables and calls");
    fail<KernelError>("an illegal memory access{}{}",
                      fault.address ? std::format(" at {:#x}", *fault.address) : "",
                      checker_ == nullptr ? "; launch with check to find the line" : "");
  }

  /// Runs threads on a new fiber. True if one has had to wait.
  bool start(std::int64_t first, std::int64_t end, int thread) {
    auto& stacks = memory_->stacks;
    if (stacks.size() == waiting_.size()) stacks.emplace_back(stacks.size());
    const Stack* const stack = &stacks[waiting_.size()];
    Waiter waiter{{std::allocator_arg, BorrowedStack{stack},
                   [=, this](context::fiber&& scheduler) {
                     scheduler_ = std::move(scheduler);
                     try {
                       entry_(this, first, end, thread);
                     } catch (const Error&) {
                       error_ = std::current_exception();
                     }
                     return std::move(scheduler_);
                   }},
                  0,
                  stack,
                  {}};
    resume(waiter);
    if (!waiter.fiber) return false;
    waiting_.push_back(std::move(waiter));
    return true;
  }

  void resume(Waiter& waiter) {
    current_ = &waiter;
    trap_.arm();
    waiter.fiber = std::move(waiter.fiber).resume();
    trap_.disarm();
    if (error_) std::rethrow_exception(error_);
  }

  /// On a thread's fiber.
  const Meeting* suspend(const Request& request) {
    if (request.kind != Wait::block && (request.mask >> thread_number % warp_size & 1) == 0) {
      Stack::probe();
      fail<KernelError>("line {}: the mask {:#x} leaves out {} itself", request.line, request.mask,
                        current_thread());
    }
    current_->thread = thread_number;
    current_->request = request;
    scheduler_ = std::move(scheduler_).resume();
    return &meeting_;
  }

  void check(const std::byte* address, std::size_t bytes, twinfold_raw::Touch kind, const void* code) {
    Stack::probe();
    if (current_->stack->holds(address)) return;
    checker_->touch({address, bytes}, kind, block_number, thread_number, code);
  }

  /// Lets each warp go on for as long as its lanes meet. Lanes that have exited are not waited for.
  bool release_warps() {
    bool has_released = false;
    for (auto first = waiting_.begin(); first != waiting_.end();) {
      const auto last = std::find_if(first, waiting_.end(), [&](const Waiter& waiter) {
        return waiter.thread / warp_size != first->thread / warp_size;
      });
      while (release_lanes({first, last})) has_released = true;
      first = last;
    }
    return has_released;
  }

  bool release_lanes(std::span<Waiter> warp) {
    for (const Waiter& leader : warp) {
      const Request request = leader.request;
      if (!leader.fiber || request.kind == Wait::block) continue;
      const auto is_named = [&](const Waiter& waiter) {
        return waiter.fiber && (request.mask >> waiter.thread % warp_size & 1) != 0;
      };
      if (std::ranges::any_of(warp, [&](const Waiter& waiter) {
            return is_named(waiter) &&
                   (waiter.request.kind != request.kind || waiter.request.mask != request.mask);
          }))
        continue;
      meeting_ = {};
      for (const Waiter& waiter : warp) {
        if (!is_named(waiter)) continue;
        meeting_.lanes |= 1U << waiter.thread % warp_size;
        meeting_.values[waiter.thread % warp_size] = waiter.request.value;
      }
      if (checker_ != nullptr && request.kind == Wait::warp)
        checker_->pass_warp_barrier(leader.thread / warp_size);
      for (Waiter& waiter : warp)
        if (is_named(waiter)) resume(waiter);
      return true;
    }
    return false;
  }

  void release_block() {
    meeting_ = {};
    const Waiter& first = waiting_[0];
    for (const Waiter& waiter : waiting_) {
      if (waiter.request.kind != Wait::block || waiter.request.line != first.request.line) {
        const Waiter& other =
            &waiter != &first ? waiter : *std::ranges::find_if(waiting_, [&](const Waiter& each) {
              return each.request.kind != first.request.kind || each.request.mask != first.request.mask;
            });
        fail<KernelError>("a barrier can never complete: {} waits at line {}, and {} at line {}",
                          describe_thread(geometry_, block_number, first.thread), first.request.line,
                          describe_thread(geometry_, block_number, other.thread), other.request.line);
      }
      meeting_.nonzero += waiter.request.value != 0 ? 1 : 0;
    }
    if (checker_ != nullptr) checker_->pass_block_barrier();
    for (Waiter& waiter : waiting_) resume(waiter);
  }

  twinfold_raw::Entry entry_;
  const runtime::Geometry& geometry_;
  Checker* checker_;
  Memory* memory_;
  Trap trap_;
  Meeting meeting_{};
  std::exception_ptr error_;
  context::fiber scheduler_;
  Waiter* current_ = nullptr;
  /// In the order of their threads.
  std::vector<Waiter> waiting_;
};

}  // namespace

std::string describe_thread(const runtime::Geometry& geometry, std::int64_t block, int thread) {
  const auto coordinates = [](std::int64_t number, const std::array<unsigned, 3>& sizes) {
    if (sizes[1] == 1 && sizes[2] == 1) return std::format("{}", number);
    return std::format("({}, {}, {})", number % sizes[0], number / sizes[0] % sizes[1],
                       number / sizes[0] / sizes[1]);
  };
  return std::format("thread {} of block {}", coordinates(thread, geometry.block),
                     coordinates(block, geometry.grid));
}

void run_blocks(twinfold_raw::Entry entry, const runtime::Geometry& geometry, void** arguments,
                Checker* checker) {
  const std::int64_t blocks = geometry.blocks();
  const bool is_parallel = checker == nullptr && blocks >= least_parallel_threads / geometry.threads();
  const Blocking blocking;
  // What the kernel printed is flushed even if it fails.
  const AtExit flush([] { std::fflush(stdout); });
  runtime::share_out(blocks, is_parallel ? runtime::backend(cpu).machine().processors : 1,
                     [&](runtime::Stock& stock) {
                       const DefaultFloatMode float_mode;
                       Scheduler scheduler(entry, geometry, arguments, checker);
                       while (const auto run = stock.take()) scheduler.run(run->first, run->end);
                     });
}

}  // namespace twinfold::raw
