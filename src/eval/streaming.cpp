#include "eval/streaming.hpp"

#include <atomic>
#include <numeric>

#include "core/blocking.hpp"
#include "eval/ring.hpp"
#include "runtime/cpu/thread_pool.hpp"
#include "twinfold/error.hpp"

namespace twinfold::engine {
namespace {

using Base = plan::Stream::Window::Base;

/// A place for one chunk at a time, on both sides of the link.
class Slot {
 public:
  Slot(const plan::Stream& stream, const Bindings& bindings, runtime::Channel& channel, int number)
      : stream_(stream),
        bindings_(bindings),
        channel_(channel),
        on_device_(bindings.addresses[stream.slot_buffer] + number * stream.slot_bytes),
        windows_(stream.windows.size()) {}

  void start(std::int64_t chunk) {
    locate(chunk);
    for (const plan::Launch& launch : launches_->pack) launch_on(host_, launch, windows());
    if (const Extent part = stream_.uploaded; part.bytes() > 0)
      channel_.upload(on_device_ + part.begin, pinned(part));
    for (const plan::Launch& launch : launches_->run) launch_on(channel_, launch, windows());
    if (const Extent part = stream_.downloaded; part.bytes() > 0)
      channel_.download(pinned(part), on_device_ + part.begin);
  }

  void finish() {
    if (launches_ == nullptr) return;
    channel_.wait();
    for (const plan::Launch& launch : std::exchange(launches_, nullptr)->unpack)
      launch_on(host_, launch, windows());
  }

 private:
  Bindings windows() const { return {windows_, bindings_.numbers}; }
  std::span<std::byte> pinned(Extent part) const {
    return channel_.pinned().subspan(part.begin, part.bytes());
  }

  void locate(std::int64_t chunk) {
    Dims indices = stream_.counts;
    for (int axis = indices.size(); axis-- > 0; chunk /= stream_.counts[axis])
      indices[axis] = chunk % stream_.counts[axis];
    int variant = 0;
    for (int bit = 0; bit < stream_.ragged_axes.size(); ++bit)
      if (const std::int64_t axis = stream_.ragged_axes[bit]; indices[axis] == stream_.counts[axis] - 1)
        variant |= 1 << bit;
    launches_ = &stream_.variants[variant];
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const auto& [base, buffer, access] = stream_.windows[i];
      const std::byte* start = base == Base::buffer        ? bindings_.addresses[buffer]
                               : base == Base::host_slot   ? channel_.pinned().data()
                               : base == Base::device_slot ? on_device_
                                                           : nullptr;
      windows_[i] =
          std::bit_cast<std::byte*>(std::inner_product(indices.begin(), indices.end(), access.strides.begin(),
                                                       std::bit_cast<std::int64_t>(start) + access.offset));
    }
  }

  const plan::Stream& stream_;
  const Bindings& bindings_;
  runtime::Backend& host_ = runtime::backend(cpu);
  runtime::Channel& channel_;
  std::byte* on_device_;
  std::vector<std::byte*> windows_;
  /// Those of the chunk in flight.
  const plan::Stream::Launches* launches_ = nullptr;
};

/// After a failure, nothing may be left running on the slots.
void drain(const Channels& channels) {
  for (const auto& channel : channels) {
    try {
      channel->wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }
}

}  // namespace

void prepare_stream(const plan::Stream& stream, Device device) {
  const Blocking blocking;
  const Lease lease(device, stream.slots, stream.pinned_bytes);
}

void run_stream(const plan::Stream& stream, Device device, const Bindings& bindings) {
  const Blocking blocking;
  const Lease lease(device, stream.slots, stream.pinned_bytes);
  runtime::backend(device).wait();

  std::atomic<int> next_slot = 0;
  try {
    runtime::share_out(element_count(stream.counts), stream.threads, [&](runtime::Stock& chunks) {
      // While one of a thread's slots is on the link, it works on the other.
      std::vector<Slot> slots;
      for (int i = 0; i < stream.slots / stream.threads; ++i) {
        const int number = next_slot++;
        slots.emplace_back(stream, bindings, *lease.channels()[number], number);
      }
      for (std::size_t i = 0, idle = 0; idle < slots.size(); i = (i + 1) % slots.size()) {
        slots[i].finish();
        if (const auto chunk = chunks.take(1)) {
          slots[i].start(chunk->first);
        } else {
          ++idle;
        }
      }
    });
  } catch (...) {
    drain(lease.channels());
    throw;
  }
}

}  // namespace twinfold::engine
