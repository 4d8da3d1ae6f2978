// The exposed storages that fused calls have borrowed, found by address.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "graph/storage.hpp"

namespace twinfold::engine {

/// A few are searched in turn. More are sorted, when they are first searched.
class Loans {
 public:
  void add(graph::Storage& storage) {
    if (storage.origin == nullptr) return;
    const auto [begin, end] = range_of(storage);
    entries_.push_back({begin, &storage});
    longest_ = std::max(longest_, end - begin);
  }

  /// Drops those of `storages` that have no borrower any more.
  void drop_returned(std::span<const graph::Ref<graph::Storage>> storages) {
    // One that has been exposed keeps its origin.
    const auto may_be_listed = [](const auto& each) {
      return each->borrowers == 0 && each->origin != nullptr;
    };
    if (std::ranges::none_of(storages, may_be_listed)) return;
    std::size_t sorted = 0, kept = 0;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].storage->borrowers == 0) continue;
      entries_[kept++] = entries_[i];
      sorted += i < sorted_ ? 1 : 0;
    }
    entries_.resize(kept);
    sorted_ = sorted;
    if (kept == 0) longest_ = 0;
  }

  /// Calls `visit` with each that may overlap `storage`, and perhaps with others. It must not change the
  /// loans.
  template <class Visit>
  void for_each_near(const graph::Storage& storage, const Visit& visit) {
    if (entries_.size() > sorted_ + most_unsorted) {
      std::ranges::sort(entries_, {}, &Entry::begin);
      sorted_ = entries_.size();
    }
    const std::span<const Entry> sorted(entries_.data(), sorted_);
    if (!sorted.empty()) {
      const auto [begin, end] = range_of(storage);
      for (auto entry = std::ranges::lower_bound(sorted, begin - longest_, {}, &Entry::begin);
           entry != sorted.end() && entry->begin < end; ++entry)
        visit(*entry->storage);
    }
    for (const Entry& entry : std::span(entries_).subspan(sorted_)) visit(*entry.storage);
  }

 private:
  struct Entry {
    std::intptr_t begin;
    graph::Storage* storage;
  };
  static constexpr std::size_t most_unsorted = 16;

  static std::pair<std::intptr_t, std::intptr_t> range_of(const graph::Storage& storage) {
    const auto origin = reinterpret_cast<std::intptr_t>(storage.origin);
    return {origin + storage.current->layout->extent.begin, origin + storage.current->layout->extent.end};
  }

  std::vector<Entry> entries_;
  std::size_t sorted_ = 0;
  std::intptr_t longest_ = 0;
};

}  // namespace twinfold::engine
