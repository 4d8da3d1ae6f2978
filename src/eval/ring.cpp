#include "eval/ring.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "core/bits.hpp"
#include "core/blocking.hpp"
#include "graph/lock.hpp"

namespace twinfold::engine {
namespace {

constexpr std::int64_t ring_bytes = 256 << 20, least_channel_bytes = 64 << 10;

std::int64_t size_of(const Channels::value_type& channel) { return std::ssize(channel->pinned()); }

std::int64_t total_size(const Channels& channels) {
  std::int64_t bytes = 0;
  for (const auto& channel : channels) bytes += size_of(channel);
  return bytes;
}

struct Ring {
  Channels idle;
  std::int64_t leased_bytes = 0;
};

struct State {
  std::mutex mutex;
  std::condition_variable returned;
  std::map<int, Ring> rings;
};
auto& state = *new State;

}  // namespace

Lease::Lease(Device device, int count, std::int64_t least_bytes) : device_(device) {
  const std::int64_t bytes = ceil_pow2(std::max(least_bytes, least_channel_bytes));
  std::unique_lock lock(state.mutex);
  Ring& ring = state.rings[device.gpu_index()];
  Channels& idle = ring.idle;
  state.returned.wait(
      lock, [&] { return ring.leased_bytes == 0 || ring.leased_bytes + count * bytes <= ring_bytes; });

  // Pinning is slow, so a larger channel serves too. The smallest make room for new ones.
  const auto fits = [&](const auto& channel) { return size_of(channel) >= bytes; };
  std::ranges::sort(idle, {}, size_of);
  const std::int64_t missing = std::max<std::int64_t>(count - std::ranges::count_if(idle, fits), 0);
  while (!idle.empty() && !fits(idle[0]) &&
         ring.leased_bytes + total_size(idle) + missing * bytes > ring_bytes)
    idle.erase(idle.begin());
  for (std::int64_t i = 0; i < missing; ++i) idle.push_back(runtime::backend(device).open_channel(bytes));

  const auto first = std::ranges::find_if(idle, fits);
  std::move(first, first + count, std::back_inserter(channels_));
  idle.erase(first, first + count);
  ring.leased_bytes += total_size(channels_);
}

Lease::~Lease() {
  const std::scoped_lock lock(state.mutex);
  Ring& ring = state.rings[device_.gpu_index()];
  ring.leased_bytes -= total_size(channels_);
  std::ranges::move(channels_, std::back_inserter(ring.idle));
  state.returned.notify_all();
}

void release_rings() {
  // Every other user of the rings holds this lock or is a job, so that a fork never finds their mutex held.
  const graph::Lock graph_lock;
  const Blocking blocking;
  const std::scoped_lock lock(state.mutex);
  for (auto& [index, ring] : state.rings) ring.idle.clear();
}

}  // namespace twinfold::engine
