// Settings from the environment. Each is read once, when it is first needed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace twinfold::runtime {

/// Empty if the variable is not set.
std::string_view setting(const char* name);

/// A value that is not a whole number from `least` to `most` is a ValueError.
std::optional<std::int64_t> integer_setting(const char* name, std::int64_t least, std::int64_t most);

}  // namespace twinfold::runtime
