// Machine code kept between runs, in a folder that any number of one user's processes share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace twinfold::runtime {

/// What is read here gets executed, so it is trusted only if nobody but this user could have written it.
/// Every failure (no folder, no room, a damaged file) is just a miss.
class DiskCache {
 public:
  /// Keeps its files in a private folder inside `parent`; an empty path keeps nothing.
  explicit DiskCache(const std::filesystem::path& parent, std::int64_t max_bytes = 256 << 20);

  /// TWINFOLD_CACHE_DIR, else "twinfold" in the user's XDG cache.
  static std::filesystem::path default_parent();

  std::optional<std::string> find(std::string_view key) const;
  /// Now and then this also removes the entries that have gone longest without use, to stay near `max_bytes`.
  void store(std::string_view key, std::string_view code) const;

 private:
  std::filesystem::path folder_;
  std::int64_t max_bytes_;
};

}  // namespace twinfold::runtime
