// Fusing a function's work over the caller's memory.
#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <tuple>

#include "twinfold/array.hpp"

namespace twinfold {

/// One call of a fused function. While it lasts, the borrowed arrays change only through Twinfold, so work on
/// them can wait and fuse. It belongs to the thread that made it. Calls nest, and fuse across the nesting.
class FusedCall {
 public:
  /// With a `device`, work on host arrays is sent through it.
  explicit FusedCall(std::optional<Device> device = {});
  FusedCall(const FusedCall&) = delete;
  FusedCall& operator=(const FusedCall&) = delete;
  /// If `finish` was not reached, as when the function throws, does the same with no outputs.
  ~FusedCall();

  void borrow(const Array& argument);
  /// Settles the outputs, the writes to the arguments, and every surviving value that reads their memory.
  void finish(std::span<const Array> outputs);

  /// Whether the calling thread is inside a fused function.
  static bool is_active();

 private:
  Device outer_device_;
  std::size_t first_borrowed_;
  std::uint64_t start_ = 0;
  bool finished_ = false;
};

namespace detail {

/// Calls `visit` on each array in `value`, looking inside ranges, tuples and optionals.
template <class T, class Visit>
void for_each_array(const T& value, const Visit& visit) {
  if constexpr (std::is_same_v<T, Array>) {
    visit(value);
  } else if constexpr (std::ranges::forward_range<const T>) {
    using Item = std::ranges::range_value_t<const T>;
    if constexpr (std::is_class_v<Item> && !std::is_same_v<Item, T>)
      for (const auto& item : value) for_each_array(item, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... items) { (for_each_array(items, visit), ...); }, value);
  } else if constexpr (std::is_same_v<T, std::optional<Array>>) {
    if (value) visit(*value);
  }
}

}  // namespace detail

template <class Function>
class Fused {
 public:
  Fused(Function function, std::optional<Device> device) : function_(std::move(function)), device_(device) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    FusedCall call(device_);
    (detail::for_each_array(arguments, [&](const Array& argument) { call.borrow(argument); }), ...);
    if constexpr (std::is_void_v<std::invoke_result_t<Function&, Arguments...>>) {
      std::invoke(function_, std::forward<Arguments>(arguments)...);
      call.finish({});
    } else {
      auto result = std::invoke(function_, std::forward<Arguments>(arguments)...);
      std::vector<Array> outputs;
      detail::for_each_array(result, [&](const Array& output) { outputs.push_back(output); });
      call.finish(outputs);
      return result;
    }
  }

 private:
  mutable Function function_;
  std::optional<Device> device_;
};

/// `function`, with its array work fused. It runs on every call; only the compiled kernels are cached.
template <class Function>
Fused<Function> fuse(Function function, std::optional<Device> device = {}) {
  return {std::move(function), device};
}

}  // namespace twinfold
