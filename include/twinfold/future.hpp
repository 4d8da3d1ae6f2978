// The result of work that goes on in the background.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "twinfold/error.hpp"

namespace twinfold {

namespace detail {

/// One more in a forked child than in its parent.
int fork_generation();

/// Whether some work has ended, and what is to happen then.
class Completion {
 public:
  bool is_done() const { return is_done_; }
  /// Whether the thread that was to end it stayed behind in the parent of this process.
  bool is_lost_to_fork() const { return !is_done_ && generation_ != fork_generation(); }

  /// See `FusedCall::submit`. Call it before the work has a future.
  void accept_help(std::function<void()> help) { help_ = std::move(help); }

  void wait() {
    if (may_help()) help_();
    if (std::unique_lock lock = lock_unless_done()) ended_.wait(lock, [&] { return is_done(); });
  }

  /// The same, and then for the callbacks that the end has set off, unless it is called from one of them.
  void wait_for_callbacks() {
    wait();
    if (generation_ != fork_generation()) return;
    std::unique_lock lock(mutex_);
    ended_.wait(lock,
                [&] { return calling_ == std::thread::id() || calling_ == std::this_thread::get_id(); });
  }

  /// It gives another completion whose work it has done, to be finished next, or null.
  using Callback = std::function<Completion*()>;

  /// Calls `callback` now if the work has ended, and otherwise on the thread that ends it.
  void on_done(Callback callback) {
    if (const std::unique_lock lock = lock_unless_done(); !is_done_)
      return callbacks_.push_back(std::move(callback));
    if (Completion* next = callback()) next->finish();
  }

  /// Without recursion, since a chain may be long. A callback keeps alive the completion that it gives.
  void finish() {
    begin_calling(nullptr);
    for (Completion* current = this; current != nullptr;) {
      if (current->called_ == current->callbacks_.size()) {
        std::exchange(current, current->caller_)->end_calling();
      } else if (Completion* next = current->callbacks_[current->called_++]()) {
        next->begin_calling(std::exchange(current, next));
      }
    }
  }

 private:
  void begin_calling(Completion* caller) {
    caller_ = caller;
    const std::scoped_lock lock(mutex_);
    is_done_ = true;
    if (!callbacks_.empty()) calling_ = std::this_thread::get_id();
    ended_.notify_all();
  }

  void end_calling() {
    if (callbacks_.empty()) return;
    callbacks_.clear();
    const std::scoped_lock lock(mutex_);
    calling_ = {};
    ended_.notify_all();
  }

  /// A waiter would also have to run the callbacks, which may need what it holds.
  bool may_help() { return lock_unless_done() && help_ && callbacks_.empty(); }

  /// A forked child may have inherited the mutex locked, so it never takes it.
  std::unique_lock<std::mutex> lock_unless_done() {
    if (is_done_) return {};
    if (is_lost_to_fork()) throw Error("this future was not done when the process forked; wait for it first");
    return std::unique_lock(mutex_);
  }

  int generation_ = fork_generation();
  std::atomic<bool> is_done_ = false;
  std::mutex mutex_;
  // Not `std::atomic::wait`, whose table of waiters each shared library has its own copy of.
  std::condition_variable ended_;
  std::vector<Callback> callbacks_;
  std::size_t called_ = 0;
  Completion* caller_ = nullptr;
  /// The thread that is running them.
  std::thread::id calling_;
  std::function<void()> help_;
};

template <class T>
struct Outcome : Completion {
  /// Keeps what `produce` returns or throws, and is then ready to be finished. Nothing else here can fail.
  template <class Produce>
  Completion* settle(Produce produce) {
    try {
      if constexpr (std::is_void_v<T>) {
        produce();
        promise.set_value();
      } else {
        promise.set_value(produce());
      }
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    return this;
  }

  template <class Produce>
  void finish_with(Produce produce) {
    settle(std::move(produce))->finish();
  }

  std::promise<T> promise;
  std::shared_future<T> value = promise.get_future();
};

/// Each waits for some work when its last owner lets go of it.
using Loans = std::vector<std::shared_ptr<const void>>;

inline Loans::value_type loan_until(const std::shared_ptr<Completion>& end) {
  return {nullptr, [end](const void*) {
            if (!end->is_lost_to_fork()) end->wait_for_callbacks();
          }};
}

struct Futures;

}  // namespace detail

/// Copies share one result. If the work borrows outside memory, the last of them, and of the futures made
/// from them, waits in its destructor for the work and for what `then` has set to follow it.
template <class T>
class Future {
 public:
  /// For Twinfold's own use.
  Future(std::shared_ptr<detail::Outcome<T>> outcome, detail::Loans loans)
      : outcome_(std::move(outcome)), loans_(std::move(loans)) {}

  bool done() const { return outcome()->is_done(); }
  /// Throws the work's error, if it had one.
  void wait() const { result(); }
  /// Waits too.
  T result() const {
    outcome()->wait();
    return outcome_->value.get();
  }

  /// Calls `next` with the result, perhaps on another thread. An error passes `next` by.
  template <class Next>
  auto then(Next next) const {
    auto call = [source = outcome(), next = std::move(next)]() mutable {
      if constexpr (std::is_void_v<T>) {
        source->value.get();
        return next();
      } else {
        return next(source->value.get());
      }
    };
    using Result = decltype(call());
    auto later = std::make_shared<detail::Outcome<Result>>();
    outcome_->on_done([later, call = std::move(call)]() mutable { return later->settle(std::move(call)); });
    return Future<Result>(later, loans_);
  }

 private:
  friend struct detail::Futures;

  const std::shared_ptr<detail::Outcome<T>>& outcome() const {
    if (!outcome_) throw ValueError("this Future was moved from");
    return outcome_;
  }

  std::shared_ptr<detail::Outcome<T>> outcome_;
  detail::Loans loans_;
};

namespace detail {

struct Futures {
  template <class T>
  static auto value_of(const std::shared_ptr<Outcome<T>>& outcome) {
    if constexpr (std::is_void_v<T>) {
      outcome->value.get();
      return std::monostate();
    } else {
      return outcome->value.get();
    }
  }

  /// A future of what `collect` gives once every future that `for_each` visits is done.
  template <class ForEach, class Collect>
  static auto join(const ForEach& for_each, Collect collect) {
    auto outcome = std::make_shared<Outcome<decltype(collect())>>();
    const auto left = std::make_shared<std::pair<std::atomic<std::size_t>, Collect>>(1, std::move(collect));
    const auto count_down = [outcome, left] {
      return --left->first == 0 ? outcome->settle(std::move(left->second)) : nullptr;
    };
    Loans loans;
    for_each([&](const auto& future) {
      ++left->first;
      loans.insert(loans.end(), future.loans_.begin(), future.loans_.end());
      future.outcome()->on_done(count_down);
    });
    if (Completion* ready = count_down()) ready->finish();
    if (!loans.empty()) loans.push_back(loan_until(outcome));
    return Future(outcome, std::move(loans));
  }

  template <class T>
  static const auto& outcome_of(const Future<T>& future) {
    return future.outcome();
  }
};

}  // namespace detail

/// Done when all of them are. It gives their results, with `std::monostate` for none, or the first one's
/// error.
template <class... T>
auto when_all(const Future<T>&... futures) {
  using detail::Futures;
  return Futures::join(
      [&](const auto& visit) { (visit(futures), ...); },
      [... outcomes = Futures::outcome_of(futures)] {
        return std::tuple<decltype(Futures::value_of(outcomes))...>{Futures::value_of(outcomes)...};
      });
}

template <class T>
auto when_all(const std::vector<Future<T>>& futures) {
  using detail::Futures;
  std::vector<std::shared_ptr<detail::Outcome<T>>> outcomes;
  outcomes.reserve(futures.size());
  for (const Future<T>& future : futures) outcomes.push_back(Futures::outcome_of(future));
  const auto for_each = [&](const auto& visit) {
    for (const Future<T>& future : futures) visit(future);
  };
  return Futures::join(for_each, [outcomes = std::move(outcomes)] {
    std::vector<decltype(Futures::value_of(outcomes[0]))> values;
    values.reserve(outcomes.size());
    for (const auto& outcome : outcomes) values.push_back(Futures::value_of(outcome));
    return values;
  });
}

}  // namespace twinfold
