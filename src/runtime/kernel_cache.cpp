#include "runtime/kernel_cache.hpp"

#include <xxhash.h>

#include <list>
#include <unordered_map>

#include "runtime/locks.hpp"

namespace twinfold::runtime {
namespace {

struct Key {
  Device device;
  std::string_view text;

  friend bool operator==(const Key&, const Key&) = default;
};

struct Hash {
  std::size_t operator()(const Key& key) const {
    return XXH3_64bits(key.text.data(), key.text.size()) + key.device.gpu_index();
  }
};

struct Entry {
  Device device;
  std::string key;
  std::shared_ptr<const Kernel> kernel;
};

struct Cache {
  /// The most recently used first.
  std::list<Entry> entries;
  /// Its keys point into the entries.
  std::unordered_map<Key, std::list<Entry>::iterator, Hash> index;

  std::shared_ptr<const Kernel> find(const Key& key) {
    const auto found = index.find(key);
    if (found == index.end()) return nullptr;
    entries.splice(entries.begin(), entries, found->second);
    return found->second->kernel;
  }
};

/// Needs Lock::kernels. Never destroyed, since kernels may run while the process exits.
Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

}  // namespace

std::shared_ptr<const Kernel> find_kernel(Device device, std::string_view key,
                                          const std::function<ir::Program()>& build) {
  {
    const auto lock = hold(Lock::kernels);
    if (auto kernel = cache().find({device, key})) return kernel;
  }
  // Whatever ends up here is destroyed after the lock is released: unloading a kernel waits for its device.
  std::list<Entry> spare;
  spare.push_back({device, std::string(key), backend(device).compile(build())});

  const auto lock = hold(Lock::kernels);
  if (auto kernel = cache().find({device, key})) return kernel;  // another thread was quicker
  auto& [entries, index] = cache();
  index.emplace(Key{device, spare.front().key}, spare.begin());
  entries.splice(entries.begin(), spare);
  if (entries.size() > max_cached_kernels) {
    index.erase({entries.back().device, entries.back().key});
    spare.splice(spare.end(), entries, std::prev(entries.end()));
  }
  return entries.front().kernel;
}

}  // namespace twinfold::runtime
