// An entry is one file, named after the hash of its key, that holds the code and then a checksum.
#include "runtime/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <format>
#include <memory>
#include <random>
#include <vector>

#include "runtime/settings.hpp"

namespace twinfold::runtime {
namespace {

using std::filesystem::path;

class File {
 public:
  File(int folder, const std::string& name, int flags)
      // Without O_NONBLOCK, a pipe in an entry's place would hang the process.
      : descriptor_(openat(folder, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  /// Present if the file is open and only this user can change it. Asking the descriptor, not the name,
  /// leaves no moment at which to swap the file for another.
  std::optional<std::int64_t> size_if_private() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) return std::nullopt;
    if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return std::nullopt;
    return status.st_size;
  }

 private:
  int descriptor_;
};

constexpr std::size_t digest_length = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// It covers the name, so that a sound entry under another's name is refused too.
std::string checksum(const std::string& name, std::string_view code) { return digest(name + digest(code)); }

/// Removes the files that were used longest ago until at most `max_bytes` are left.
void trim(const File& folder, std::int64_t max_bytes) {
  struct Entry {
    std::pair<std::int64_t, std::int64_t> used;
    std::int64_t bytes;
    std::string name;
  };
  std::vector<Entry> entries;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0)),
                                                    closedir);
  if (listing == nullptr) return;
  while (const dirent* item = readdir(listing.get())) {
    struct stat status{};
    if (fstatat(folder.descriptor(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, item->d_name});
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::int64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > max_bytes) unlinkat(folder.descriptor(), entry.name.c_str(), 0);
  }
}

}  // namespace

DiskCache::DiskCache(const path& parent, std::int64_t max_bytes)
    : folder_(parent.empty() ? path() : parent / std::format("kernels-{}", geteuid())),
      max_bytes_(max_bytes) {}

path DiskCache::default_parent() {
  if (const path chosen = setting("TWINFOLD_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification says to ignore a relative path.
  if (const path caches = setting("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "twinfold";
  if (const path home = setting("HOME"); home.is_absolute()) return home / ".cache/twinfold";
  return {};
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const File folder(AT_FDCWD, folder_, O_RDONLY | O_DIRECTORY);
  if (!folder.size_if_private()) return std::nullopt;

  const std::string name = digest(key);
  const File file(folder.descriptor(), name, O_RDONLY);
  const std::int64_t size = file.size_if_private().value_or(0);
  if (size < std::int64_t{digest_length} || size > max_bytes_) return std::nullopt;

  std::string contents(size, '\0');
  if (read(file.descriptor(), contents.data(), contents.size()) != size) return std::nullopt;
  const std::string recorded = contents.substr(contents.size() - digest_length);
  contents.resize(contents.size() - digest_length);
  if (recorded != checksum(name, contents)) return std::nullopt;

  futimens(file.descriptor(), nullptr);  // tells `trim` that the entry is in use
  return contents;
}

void DiskCache::store(std::string_view key, std::string_view code) const {
  // Writing beyond this limit raises SIGXFSZ, which ends the process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < code.size() + digest_length)
    return;

  std::error_code ignored;
  std::filesystem::create_directories(folder_.parent_path(), ignored);
  mkdir(folder_.c_str(), 0700);
  const File folder(AT_FDCWD, folder_, O_RDONLY | O_DIRECTORY);
  if (!folder.size_if_private()) return;

  // Readers see the whole entry or none of it. There is no fsync: the checksum catches what a crash leaves.
  std::random_device random;
  const std::string name = digest(key);
  const std::string draft_name = std::format("{}.{:08x}", name, random());
  const std::string contents = std::string(code) + checksum(name, code);
  const File draft(folder.descriptor(), draft_name, O_WRONLY | O_CREAT | O_EXCL);
  if (draft.descriptor() < 0) return;
  if (write(draft.descriptor(), contents.data(), contents.size()) != std::ssize(contents) ||
      renameat(folder.descriptor(), draft_name.c_str(), folder.descriptor(), name.c_str()) != 0)
    unlinkat(folder.descriptor(), draft_name.c_str(), 0);

  // Listing a full folder costs more than a compilation, and processes share no count of what they have
  // written. So chance picks about one trim for each 64th of the cap written, and a trim leaves a quarter
  // free.
  if (std::uniform_int_distribution<std::int64_t>(0, max_bytes_ / 64)(random) < std::ssize(contents))
    trim(folder, max_bytes_ / 4 * 3);
}

}  // namespace twinfold::runtime
