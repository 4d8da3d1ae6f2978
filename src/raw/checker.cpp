#include "raw/checker.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "raw/blocks.hpp"

namespace twinfold::raw {

using twinfold_raw::Touch;

namespace {

std::int64_t offset_in(std::span<const std::byte> memory, const std::byte* address) {
  return reinterpret_cast<std::intptr_t>(address) - reinterpret_cast<std::intptr_t>(memory.data());
}

}  // namespace

void Checker::add_global(std::string name, std::span<const std::byte> memory, int granule) {
  areas_.push_back({std::move(name), memory, granule, false});
}

void Checker::add_shared(std::string name, std::span<const std::byte> memory) {
  areas_.push_back({std::move(name), memory, 1, true});
}

void Checker::add_unchecked(std::span<const std::byte> memory) { areas_.push_back({{}, memory, 0, false}); }

Checker::Area& Checker::area_of(std::span<const std::byte> bytes, const Visit& visit) {
  const auto excess = [&](const Area& area) {
    const std::int64_t offset = offset_in(area.memory, bytes.data());
    return std::max({-offset, offset + std::ssize(bytes) - std::ssize(area.memory), std::int64_t{0}});
  };
  if (const auto found = std::ranges::find(areas_, 0, excess); found != areas_.end()) return *found;
  const Area& nearest = *std::ranges::min_element(
      areas_, {}, [&](const Area& area) { return std::pair(area.granule == 0, excess(area)); });
  fail<KernelError>("out of bounds: {} touches byte {} of {}, which has {} bytes", describe(visit),
                    offset_in(nearest.memory, bytes.data()), nearest.name, nearest.memory.size());
}

bool Checker::is_concurrent(const Visit& earlier, const Visit& now, const Area& area) const {
  if (earlier.block != now.block) return earlier.block >= 0 && !area.is_shared;
  const int warp = now.thread / warp_size;
  return earlier.thread != now.thread && earlier.time >= block_barrier_ &&
         (earlier.thread / warp_size != warp || earlier.time >= warp_barriers_[warp]);
}

std::string Checker::describe(const Visit& visit) const {
  return std::format("the {} at {} by {}",
                     visit.kind == Touch::read    ? "read"
                     : visit.kind == Touch::write ? "write"
                                                  : "atomic",
                     locate_(visit.code), describe_thread(geometry_, visit.block, visit.thread));
}

void Checker::touch(std::span<const std::byte> bytes, Touch kind, std::int64_t block, int thread,
                    const void* code) {
  const Visit now{block, clock_, code, thread, kind};
  Area& area = area_of(bytes, now);
  if (area.granule == 0) return;
  const std::int64_t offset = offset_in(area.memory, bytes.data());
  for (std::int64_t place = offset / area.granule; place * area.granule < offset + std::ssize(bytes);
       ++place) {
    auto& [write, reads] = area.histories[place];
    for (const Visit& earlier : {write, reads[0], reads[1]})
      if ((earlier.kind != kind || kind == Touch::write) && is_concurrent(earlier, now, area))
        fail<KernelError>("data race on byte {} of {}: {} and {}", place * area.granule, area.name,
                          describe(earlier), describe(now));
    // A reader that could still race with a later write keeps its place.
    (kind != Touch::read ? write : reads[is_concurrent(reads[0], now, area) ? 1 : 0]) = now;
  }
}

}  // namespace twinfold::raw
