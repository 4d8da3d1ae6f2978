#include "raw/trap.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/at_exit.hpp"
#include "core/fail.hpp"
#include "core/per_thread.hpp"

namespace twinfold::raw {
namespace {

using Action = struct sigaction;
using Handler = void (*)(int, siginfo_t*, void*);

constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};
std::array<Action, signals.size()> earlier_actions;

/// Holds the thread's running trap. A handler cannot use a thread_local, whose first use may allocate.
pthread_key_t running;

void install(Handler handler) {
  expect(pthread_key_create(&running, nullptr) == 0, "a key for each thread's trap");
  Action action{};
  action.sa_sigaction = handler;
  // The signal is left unblocked, so a jump out of the handler has no mask to restore.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &action, &earlier_actions[i]);
}

/// Does what would have been done without our handler.
void pass_on(int signal, siginfo_t* info, void* context) {
  Action& stored = earlier_actions[std::ranges::find(signals, signal) - signals.begin()];
  const Action earlier = stored;
  const bool was_sent = info->si_code <= 0;
  if (earlier.sa_handler == SIG_IGN && was_sent) return;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    // A real fault happens again on return.
    sigaction(signal, &earlier, nullptr);
    if (was_sent) raise(signal);
    return;
  }
  if ((earlier.sa_flags & SA_RESETHAND) != 0) stored.sa_handler = SIG_DFL;
  sigset_t mask = earlier.sa_mask;
  if ((earlier.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, signal);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  (earlier.sa_flags & SA_SIGINFO) != 0 ? earlier.sa_sigaction(signal, info, context)
                                       : earlier.sa_handler(signal);
}

/// Lets a thread take the signals, which the pool's workers block, and on a stack that has not overflowed.
class ThreadSetup {
 public:
  ThreadSetup() {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) sigaddset(&set, signal);
    pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    if (signal_stack() != nullptr) return;
    stack_ = std::make_unique_for_overwrite<std::byte[]>(stack_bytes);
    const stack_t own{.ss_sp = stack_.get(), .ss_flags = 0, .ss_size = stack_bytes};
    sigaltstack(&own, nullptr);
  }
  ThreadSetup(const ThreadSetup&) = delete;
  ThreadSetup& operator=(const ThreadSetup&) = delete;
  ~ThreadSetup() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (stack_ && signal_stack() == stack_.get()) sigaltstack(&none, nullptr);
  }

 private:
  /// Other libraries' handlers run on it too.
  static constexpr std::size_t stack_bytes = 256 << 10;

  static void* signal_stack() {
    stack_t current{};
    sigaltstack(nullptr, &current);
    return (current.ss_flags & SS_DISABLE) != 0 ? nullptr : current.ss_sp;
  }

  std::unique_ptr<std::byte[]> stack_;
};

}  // namespace

void Trap::handle(int signal, siginfo_t* info, void* context) {
  auto* const trap = static_cast<Trap*>(pthread_getspecific(running));
  const bool is_first_hand = info->si_code > 0;
  if (trap == nullptr || !trap->is_armed_ || !(is_first_hand || info->si_code == SI_TKILL))
    return pass_on(signal, info, context);
  trap->disarm();
  trap->fault_ = {signal, {}};
  if (is_first_hand && info->si_code != SI_KERNEL)
    trap->fault_.address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  siglongjmp(trap->way_out_, 1);
}

std::optional<Fault> Trap::run(const std::function<void()>& body) {
  [[maybe_unused]] static const bool is_installed = (install(handle), true);
  per_thread<ThreadSetup>();
  pthread_setspecific(running, this);
  const AtExit unregister([] { pthread_setspecific(running, nullptr); });
  if (sigsetjmp(way_out_, 0) != 0) return fault_;
  body();
  return {};
}

}  // namespace twinfold::raw
