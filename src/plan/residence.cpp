#include "plan/residence.hpp"

#include <algorithm>

#include "plan/expand.hpp"
#include "plan/parts.hpp"

namespace twinfold::plan {
namespace {

/// How the sweeps use one buffer.
struct Usage {
  int first = none, last = none, last_write = none;
  /// Summed over the references.
  std::int64_t touched_bytes = 0;
  bool is_repeated = false;
  /// By a sweep that cannot be cut into chunks, or by a fetch.
  bool is_needed_whole = false;
  /// The step whose value it has at the end, if it outlives the plan.
  int survivor = none;
};

/// The same elements, without the repeats that broadcasting and sliding windows make.
Layout without_repeats(Layout layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = 1;
    for (int other = 0; other < layout.rank() && layout.shape[axis] > 1; ++other) {
      const std::int64_t steps = layout.strides[other] / layout.strides[axis];
      if (other == axis || steps * layout.strides[axis] != layout.strides[other] || steps < 1 ||
          steps >= layout.shape[axis])
        continue;
      layout.shape[axis] += (std::exchange(layout.shape[other], 1) - 1) * steps;
    }
  }
  return layout;
}

class Residence {
 public:
  Residence(const Problem& problem, const Link& link, Sweeps& sweeps, std::vector<BufferInfo>& buffers)
      : problem_(problem),
        sweeps_(sweeps.in_order),
        buffers_(buffers),
        usage_(problem.size()),
        load_(sweeps_.size()) {
    const std::vector<int> buffer_of = buffers_of(problem);
    for (int step = 0; step < problem.size(); ++step)
      if (problem.steps[step].form == graph::Form::stored) usage_[step].survivor = step;
    for (const int step : sweeps.results) usage_[buffer_of[step]].survivor = step;
    for (int buffer = 0; buffer < problem.size(); ++buffer)
      buffers[buffer].is_on_host =
          usage_[buffer].survivor != none && problem.steps[buffer].home != Home::device;
    for (int i = 0; i < std::ssize(sweeps_); ++i) note_uses(i, has_many_chunks(sweeps_[i], link, buffers));
  }

  std::vector<Mirror> choose() {
    std::vector<Mirror> mirrors;
    for (int buffer = 0; buffer < problem_.size(); ++buffer) {
      const Usage& usage = usage_[buffer];
      if (usage.first == none) continue;
      if (usage.survivor == none) {
        buffers_[buffer].is_on_host = !reserve(buffer, usage.last) && !usage.is_needed_whole;
      } else if (buffers_[buffer].is_on_host) {
        const bool is_given = problem_.steps[buffer].home == Home::mirrored;
        const bool keeps = problem_.steps[usage.survivor].home > Home::host;
        if (is_given ||
            (repays_mirror(buffer, keeps) && reserve(buffer, keeps ? std::ssize(sweeps_) - 1 : usage.last)) ||
            usage.is_needed_whole)
          mirrors.push_back(
              {is_given ? buffer : none, keeps ? usage.survivor : none, add_mirror(buffer, is_given)});
      }
    }
    // Going backwards keeps the positions true.
    std::ranges::stable_sort(copies_, std::greater{}, &Copy::position);
    for (Copy& copy : copies_) sweeps_.insert(sweeps_.begin() + copy.position, std::move(copy.sweep));
    return mirrors;
  }

 private:
  struct Copy {
    int position;
    Sweep sweep;
  };

  void note_uses(int index, bool has_chunks) {
    const Sweep& sweep = sweeps_[index];
    const auto note = [&](const Reference& reference, bool is_written) {
      if (reference.buffer == none) return;
      Usage& usage = usage_[reference.buffer];
      if (usage.first == none) usage.first = index;
      usage.last = index;
      usage.is_needed_whole |= sweep.stands_alone() || reference.detour != Detour::no;
      if (is_written) usage.last_write = index;
      const std::int64_t elements = element_count(footprint(reference, sweep.shape));
      usage.touched_bytes += elements * itemsize(reference.dtype);
      usage.is_repeated |= usage.first != index ||
                           (has_chunks && !is_written && elements < element_count(sweep.shape)) ||
                           usage.touched_bytes > 2 * buffers_[reference.buffer].bytes;
    };
    for (const Read& read : sweep.reads) note(read.source, false);
    for (const Write& write : sweep.writes) note(write.target, true);
  }

  bool repays_mirror(int buffer, bool keeps) const {
    const Usage& usage = usage_[buffer];
    return (keeps || usage.is_repeated) && 4 * usage.touched_bytes >= buffers_[buffer].bytes &&
           !problem_.steps[buffer].layout->may_overlap_itself;
  }

  /// Takes room on the GPU from the buffer's first sweep to the sweep `last`, if there is any.
  bool reserve(int buffer, std::int64_t last) {
    const std::span loads(load_.begin() + usage_[buffer].first, load_.begin() + last + 1);
    if (std::ranges::max(loads) + buffers_[buffer].bytes > problem_.spare_bytes * 3 / 8) return false;
    for (std::int64_t& load : loads) load += buffers_[buffer].bytes;
    return true;
  }

  int add_mirror(int buffer, bool is_filled) {
    const Step& step = problem_.steps[buffer];
    const Usage& usage = usage_[buffer];
    const auto mirror = static_cast<int>(buffers_.size());
    buffers_.push_back({buffers_[buffer].bytes, full_alignment});
    const auto redirect = [&](Reference& reference) {
      if (reference.buffer != buffer) return;
      reference.buffer = mirror;
      reference.access.offset -= step.layout->extent.begin;
    };
    for (int i = usage.first; i <= usage.last; ++i) sweeps_[i].for_each_reference(redirect);

    const Layout distinct = without_repeats(*step.layout);
    const Shape& shape = distinct.shape;
    const Reference on_host{
        .buffer = buffer, .dtype = distinct.dtype, .access = {0, broadcast_strides(distinct, shape)}};
    Reference on_device = on_host;
    redirect(on_device);
    if (!is_filled && step.form == graph::Form::stored)
      copies_.push_back({usage.first, copying(shape, on_host, on_device)});
    if (usage.last_write != none)
      copies_.push_back({usage.last_write + 1, copying(shape, on_device, on_host)});
    return mirror;
  }

  const Problem& problem_;
  std::vector<Sweep>& sweeps_;
  std::vector<BufferInfo>& buffers_;
  std::vector<Usage> usage_;
  /// The bytes reserved during each sweep.
  std::vector<std::int64_t> load_;
  std::vector<Copy> copies_;
};

}  // namespace

std::vector<Mirror> choose_residence(const Problem& problem, const Link& link, Sweeps& sweeps,
                                     std::vector<BufferInfo>& buffers) {
  return Residence(problem, link, sweeps, buffers).choose();
}

}  // namespace twinfold::plan
