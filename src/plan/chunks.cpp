#include "plan/chunks.hpp"

#include <algorithm>
#include <numeric>

#include "core/bits.hpp"
#include "core/find_or_add.hpp"
#include "plan/parts.hpp"

namespace twinfold::plan {
namespace {

using Base = Stream::Window::Base;

// On an H100 behind PCIe 5 with 16 cores, 1 MiB an operand beat both half and twice that, since a chunk costs
// 16 microseconds of the driver's time. Twelve threads fill the link.
constexpr std::int64_t chunk_bytes_per_operand = 1 << 20;
constexpr std::int64_t most_chunk_bytes = 4 << 20;
constexpr int most_threads = 12;
constexpr std::int64_t slot_alignment = 256;
/// A reduction across chunks leaves one partial result for this many elements at most, where they fit.
constexpr std::int64_t least_reduced_length = 64;

/// The distinct references to host memory: those only read, then those read and written, then those only
/// written.
struct HostReferences {
  std::vector<Reference> all;
  std::size_t first_written = 0, end_read = 0;

  HostReferences(const Sweep& sweep, std::span<const BufferInfo> buffers) {
    const auto is_written = [&](const Reference& reference) {
      return std::ranges::contains(sweep.writes, reference, &Write::target);
    };
    const auto add = [&](const Reference& reference) {
      if (reference.buffer != none && buffers[reference.buffer].is_on_host &&
          !std::ranges::contains(all, reference))
        all.push_back(reference);
    };
    for (const Read& read : sweep.reads)
      if (!is_written(read.source)) add(read.source);
    first_written = all.size();
    for (const Read& read : sweep.reads) add(read.source);
    end_read = all.size();
    for (const Write& write : sweep.writes) add(write.target);
  }
};

/// Grows a chunk from the innermost axis outwards until it is full. Cut lengths are powers of two.
Shape chunk_shape(const Sweep& sweep, const HostReferences& host, const Link& link) {
  const std::int64_t limit = std::min({chunk_bytes_per_operand * std::ssize(host.all), most_chunk_bytes,
                                       link.slot_budget / (2 * most_threads)});
  Shape chunk = Shape::filled(sweep.shape.size(), 1);
  const auto grow = [&](int axis, std::int64_t most) {
    while (axis != none && chunk[axis] < std::min(most, sweep.shape[axis])) {
      const std::int64_t before = std::exchange(chunk[axis], std::min(2 * chunk[axis], sweep.shape[axis]));
      std::int64_t bytes = 0;
      for (const Reference& reference : host.all)
        bytes += element_count(footprint(reference, chunk)) * itemsize(reference.dtype);
      const bool is_larger = std::ranges::any_of(
          host.all, [&](const Reference& reference) { return reference.access.strides[axis] != 0; });
      // A reduction must make progress, however little room there is.
      if (bytes <= limit || !is_larger || (axis == sweep.outer_axis && before < 4)) continue;
      chunk[axis] = before;
      return;
    }
  };
  if (sweep.inner_axis != none) chunk[sweep.inner_axis] = sweep.shape[sweep.inner_axis];
  grow(sweep.outer_axis, least_reduced_length);
  for (int axis = sweep.shape.size(); axis-- > 0;) grow(axis, max_array_bytes);
  return chunk;
}

class StreamBuilder {
 public:
  StreamBuilder(const Link& link, const Shape& chunk) : link_(link), chunk_(chunk) {}

  /// A reference that starts where `reference` does in each chunk.
  Reference through_window(Reference reference, int alignment, int part_axis = none) {
    Stream::Window window{reference.buffer == none ? Base::zero : Base::buffer, reference.buffer,
                          reference.access};
    std::int64_t divisor = std::gcd(std::int64_t{alignment}, std::exchange(reference.access.offset, 0));
    for (int axis = 0; axis < chunk_.size(); ++axis) {
      if (axis != part_axis) window.access.strides[axis] *= chunk_[axis];
      if (stream.counts[axis] > 1) divisor = std::gcd(divisor, window.access.strides[axis]);
    }
    if (part_axis != none) reference.access.strides[part_axis] = 0;
    (reference.buffer == none ? reference.origin : reference.buffer) =
        add_window(window, static_cast<int>(divisor));
    return reference;
  }

  /// Gives a host reference a dense place in the slots, and returns that on the device.
  Reference through_slot(const Reference& reference, bool is_read, bool is_written, int part_axis) {
    const Reference in_memory = through_window(reference, 1, part_axis);
    const Layout layout = dense_layout(reference.dtype, footprint(in_memory, chunk_));
    const Extent place{stream.pinned_bytes, stream.pinned_bytes + extent_of(layout).bytes()};
    stream.pinned_bytes = round_up(place.end, slot_alignment);
    if (is_read) stream.uploaded.end = place.end;
    if (is_written)
      stream.downloaded = {stream.downloaded.end == 0 ? place.begin : stream.downloaded.begin, place.end};

    const auto in_slot = [&](Base base) {
      Reference dense = reference;
      dense.buffer = add_window({base, none, {place.begin, Dims::filled(chunk_.size(), 0)}}, full_alignment);
      dense.access = {0, broadcast_strides(layout, chunk_)};
      return dense;
    };
    const Reference pinned = in_slot(Base::host_slot);
    if (is_read) packs_.emplace_back(in_memory, pinned);
    if (is_written) unpacks_.emplace_back(pinned, in_memory);
    return in_slot(Base::device_slot);
  }

  void add_variant(Sweep sweep, const Shape& shape) {
    // Streaming stores spare the memory a read of each line: squaring 512 MiB takes 19 ms so, and 27 ms
    // otherwise.
    Machine worker = link_.host;
    worker.processors = 1;
    if (element_count(stream.counts) > 1) worker.cache_bytes = 0;
    const auto copy = [&](const std::pair<Reference, Reference>& ends) {
      Launch launch =
          launches_of(copying(footprint(ends.first, shape), ends.first, ends.second), worker, windows_)[0];
      launch.grid = {.groups = launch.grid.groups, .only_stages = true};
      return launch;
    };
    Stream::Launches& launches = stream.variants.emplace_back();
    for (const auto& ends : packs_) launches.pack.push_back(copy(ends));
    for (const auto& ends : unpacks_) launches.unpack.push_back(copy(ends));

    sweep.shape = shape;
    launches.run = launches_of(std::move(sweep), link_.gpu, windows_);
    // The chunk's own partial results stay in the device's slot.
    stream.slot_bytes = std::max(stream.slot_bytes, stream.pinned_bytes);
    while (stream.windows.size() < windows_.size()) {
      const std::int64_t bytes = round_up(windows_[stream.windows.size()].bytes, slot_alignment);
      stream.windows.push_back(
          {Base::device_slot, none, {stream.slot_bytes, Dims::filled(chunk_.size(), 0)}});
      stream.slot_bytes += bytes;
    }
  }

  Stream stream;

 private:
  int add_window(const Stream::Window& window, int alignment) {
    stream.windows.push_back(window);
    windows_.push_back({.alignment = alignment});
    return static_cast<int>(windows_.size()) - 1;
  }

  const Link& link_;
  Shape chunk_;
  /// The windows as the buffers of the chunks' launches.
  std::vector<BufferInfo> windows_;
  std::vector<std::pair<Reference, Reference>> packs_, unpacks_;
};

}  // namespace

bool has_many_chunks(const Sweep& sweep, const Link& link, std::span<const BufferInfo> buffers) {
  return chunk_shape(sweep, {sweep, buffers}, link) != sweep.shape;
}

Stream stream_of(Sweep sweep, const Link& link, std::vector<BufferInfo>& buffers,
                 std::vector<Sweep>& finishes) {
  sweep.join_axes();
  const Shape chunk = chunk_shape(sweep, {sweep, buffers}, link);
  StreamBuilder builder(link, chunk);
  Stream& stream = builder.stream;
  for (int axis = 0; axis < chunk.size(); ++axis) {
    stream.counts.push_back(ceil_div(sweep.shape[axis], chunk[axis]));
    if (sweep.shape[axis] % chunk[axis] != 0) stream.ragged_axes.push_back(axis);
  }
  const bool has_parts = sweep.outer_axis != none && stream.counts[sweep.outer_axis] > 1;
  const auto first_part = std::ssize(buffers);
  if (has_parts) finishes = write_in_parts(sweep, stream.counts[sweep.outer_axis], link.gpu, buffers);
  for (BufferInfo& parts : std::span(buffers).subspan(first_part))
    parts.is_on_host = parts.bytes > link.slot_budget / 8;
  const auto part_axis_of = [&](const Reference& reference) {
    return reference.buffer >= first_part ? sweep.outer_axis : none;
  };

  const HostReferences host(sweep, buffers);
  std::vector<Reference> in_slots;
  for (std::size_t i = 0; i < host.all.size(); ++i)
    in_slots.push_back(builder.through_slot(host.all[i], i < host.end_read, i >= host.first_written,
                                            part_axis_of(host.all[i])));
  std::vector<Reference> seen = host.all;
  const auto relocate = [&](Reference& reference) {
    const int position = find_or_add(seen, reference);
    if (position == std::ssize(in_slots)) {
      in_slots.push_back(builder.through_window(
          reference, reference.buffer == none ? 1 : buffers[reference.buffer].alignment,
          part_axis_of(reference)));
    }
    reference = in_slots[position];
  };
  sweep.for_each_reference(relocate);

  for (int variant = 0; variant < 1 << stream.ragged_axes.size(); ++variant) {
    Shape shape = chunk;
    for (int bit = 0; bit < stream.ragged_axes.size(); ++bit)
      if (const std::int64_t axis = stream.ragged_axes[bit]; (variant >> bit & 1) != 0)
        shape[axis] = sweep.shape[axis] % chunk[axis];
    builder.add_variant(sweep, shape);
  }
  const std::int64_t chunks = element_count(stream.counts),
                     affordable = std::max<std::int64_t>(link.slot_budget / (2 * stream.slot_bytes), 1);
  stream.threads = static_cast<int>(
      std::min<std::int64_t>({link.host.processors, most_threads, ceil_div(chunks, 2), affordable}));
  stream.slots = chunks == 1 ? 1 : 2 * stream.threads;
  stream.slot_buffer = static_cast<int>(buffers.size());
  buffers.push_back({stream.slots * stream.slot_bytes, full_alignment});
  return std::move(stream);
}

}  // namespace twinfold::plan
