// Fusing a function's work over the caller's memory.
#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <tuple>

#include "twinfold/array.hpp"
#include "twinfold/future.hpp"

namespace twinfold {

/// One call of a fused function. While it lasts, the borrowed arrays change only through Twinfold, so work on
/// them can wait and fuse. It belongs to the thread that made it. Calls nest, and fuse across the nesting.
class FusedCall {
 public:
  explicit FusedCall(Placement placement = {});
  FusedCall(const FusedCall&) = delete;
  FusedCall& operator=(const FusedCall&) = delete;
  /// If `finish` was not reached, as when the function throws, does the same with no outputs.
  ~FusedCall();

  void borrow(const Array& argument);
  /// Settles the outputs, the writes to the arguments, and every surviving value that reads their memory.
  void finish(std::span<const Array> outputs);
  /// The same, but leaves the work to go on in the background. `on_done` is called once, on any thread, with
  /// the work's error or with null.
  ///
  /// A thread that is about to wait may call the result, if it is not empty, to do the work itself unless it
  /// has begun. That saves waking two threads.
  std::function<void()> submit(std::span<const Array> outputs,
                               std::function<void(std::exception_ptr)> on_done);

  /// Whether an argument is in memory that others can touch.
  bool borrows_outside_memory() const { return borrows_outside_memory_; }

  /// Whether the calling thread is inside a fused function.
  static bool is_active();

 private:
  void finish(std::span<const Array> outputs, bool may_wait);

  Placement outer_;
  std::size_t first_borrowed_;
  std::uint64_t start_ = 0;
  bool finished_ = false;
  bool borrows_outside_memory_ = false;
};

namespace detail {

/// Calls `visit` on each array in `value`, looking inside ranges, tuples and optionals.
template <class T, class Visit>
void for_each_array(const T& value, const Visit& visit) {
  if constexpr (std::is_same_v<T, Array>) {
    if (!value.refers_to_nothing()) visit(value);
  } else if constexpr (std::ranges::forward_range<const T>) {
    using Item = std::ranges::range_value_t<const T>;
    if constexpr (std::is_class_v<Item> && !std::is_same_v<Item, T>)
      for (const auto& item : value) for_each_array(item, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... items) { (for_each_array(items, visit), ...); }, value);
  } else if constexpr (std::is_same_v<T, std::optional<Array>>) {
    if (value) for_each_array(*value, visit);
  }
}

template <class Result>
std::vector<Array> arrays_in(const Result& result) {
  std::vector<Array> arrays;
  for_each_array(result, [&](const Array& array) { arrays.push_back(array); });
  return arrays;
}

template <class... Arguments>
void borrow_all(FusedCall& call, const Arguments&... arguments) {
  (for_each_array(arguments, [&](const Array& argument) { call.borrow(argument); }), ...);
}

/// Submits a call whose function has given `value`.
template <class T>
Future<T> future_of(FusedCall& call, std::shared_future<T> value) {
  std::vector<Array> outputs;
  if constexpr (!std::is_void_v<T>) {
    try {
      outputs = arrays_in(value.get());
    } catch (...) {  // NOLINT(bugprone-empty-catch): `value` keeps it
    }
  }
  const auto outcome = std::make_shared<Outcome<T>>();
  outcome->accept_help(call.submit(outputs, [outcome, value](std::exception_ptr error) {
    outcome->finish_with([&]() -> T {
      // The function's own error comes first.
      value.get();
      if (error) std::rethrow_exception(error);
      return value.get();
    });
  }));
  Loans loans;
  if (call.borrows_outside_memory()) loans.push_back(loan_until(outcome));
  return {outcome, std::move(loans)};
}

}  // namespace detail

template <class Function>
class Fused {
 public:
  Fused(Function function, Placement placement) : function_(std::move(function)), placement_(placement) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    FusedCall call(placement_);
    detail::borrow_all(call, arguments...);
    if constexpr (std::is_void_v<std::invoke_result_t<Function&, Arguments...>>) {
      std::invoke(function_, std::forward<Arguments>(arguments)...);
      call.finish({});
    } else {
      auto result = std::invoke(function_, std::forward<Arguments>(arguments)...);
      call.finish(detail::arrays_in(result));
      return result;
    }
  }

  /// Runs the function now, and its array work in the background. The future carries any error of either, and
  /// borrows the arguments' memory until it is done.
  template <class... Arguments>
  auto submit(Arguments&&... arguments) const {
    using Result = std::decay_t<std::invoke_result_t<Function&, Arguments...>>;
    FusedCall call(placement_);
    detail::borrow_all(call, arguments...);
    std::packaged_task<Result()> task(
        [&] { return std::invoke(function_, std::forward<Arguments>(arguments)...); });
    task();
    return detail::future_of(call, task.get_future().share());
  }

 private:
  mutable Function function_;
  Placement placement_;
};

/// `function`, with its array work fused. It runs on every call; only the compiled kernels are cached.
template <class Function>
Fused<Function> fuse(Function function, Placement placement = {}) {
  return {std::move(function), placement};
}

}  // namespace twinfold
