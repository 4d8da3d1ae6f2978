// Throwing errors with formatted messages.
#pragma once

#include <format>
#include <source_location>

#include "twinfold/device.hpp"
#include "twinfold/dims.hpp"
#include "twinfold/dtype.hpp"
#include "twinfold/error.hpp"

namespace twinfold {

/// A message names the operation, then the values at fault: "add: shapes (3, 4) and (5,) do not broadcast".
template <class Exception, class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::format_string<Arguments...> format,
                                                 Arguments&&... arguments) {
  throw Exception(std::format(format, std::forward<Arguments>(arguments)...));
}

/// Checks one of Twinfold's own invariants, in every build.
inline void expect(bool holds, const char* what,
                   std::source_location place = std::source_location::current()) {
  if (!holds) [[unlikely]]
    fail<InternalError>("internal error in {}: expected {}", place.function_name(), what);
}

}  // namespace twinfold

template <>
struct std::formatter<twinfold::DType> : formatter<string_view> {
  auto format(twinfold::DType dtype, format_context& context) const {
    return formatter<string_view>::format(name(dtype), context);
  }
};

template <>
struct std::formatter<twinfold::Device> : formatter<string_view> {
  auto format(twinfold::Device device, format_context& context) const {
    return formatter<string_view>::format(device.name(), context);
  }
};

template <>
struct std::formatter<twinfold::Dims> : formatter<string_view> {
  auto format(const twinfold::Dims& dims, format_context& context) const {
    return formatter<string_view>::format(twinfold::to_string(dims), context);
  }
};
