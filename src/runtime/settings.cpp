#include "runtime/settings.hpp"

#include <charconv>
#include <cstdlib>

#include "core/fail.hpp"

namespace twinfold::runtime {

std::string_view setting(const char* name) {
  // A set-user-ID program must not let its caller choose where code is loaded from.
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::int64_t> integer_setting(const char* name, std::int64_t least, std::int64_t most) {
  const std::string_view text = setting(name);
  if (text.empty()) return std::nullopt;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least || value > most)
    fail<ValueError>(R"({} must be a whole number from {} to {}, not "{}")", name, least, most, text);
  return value;
}

}  // namespace twinfold::runtime
