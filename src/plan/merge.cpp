#include "plan/merge.hpp"

#include <algorithm>

#include "kernel/tiling.hpp"

namespace twinfold::plan {
namespace {

/// Each pass over a row repeats the work of those before it, in time and in code.
constexpr int most_passes = 3;

/// Whether a machine can run the sweep's reductions well, in the roles that they have.
bool has_good_roles(const Sweep& sweep, const Machine& machine) {
  const int axis = sweep.inner_axis;
  if (axis == none || sweep.can_unroll(axis, machine)) return true;
  if (axis != sweep.shape.size() - 1 || axis == sweep.outer_axis ||
      std::ranges::max(kernel::count_passes(sweep.terms)) > most_passes)
    return false;
  const std::int64_t columns = sweep.shape[axis];
  if (sweep.outer_axis == none)
    return kernel::prefers_whole_rows(element_count(sweep.shape) / columns, columns, machine);
  int widest = 1;
  for (const Write& write : sweep.writes)
    if (write.reduction && write.target.access.strides[axis] != 0)
      widest = std::max(widest, itemsize(write.target.dtype));
  return columns <= kernel::widest_fused_row(widest, machine);
}

/// Gives `single` the axes of `sweep`. It may lack the inner one, if it works on the results of the rows.
bool align(Sweep& single, const Sweep& sweep) {
  if (single.shape == sweep.shape) return true;
  if (sweep.inner_axis == none || single.inner_axis != none) return false;
  Shape rows = sweep.shape;
  rows.erase(sweep.inner_axis);
  if (single.shape != rows) return false;
  Dims old_axes = axis_range(0, rows.size());
  old_axes.insert(sweep.inner_axis, none);
  single.rearrange(old_axes);
  single.shape = sweep.shape;
  return true;
}

bool take_axis(int& axis, int wanted) {
  if (axis == none) axis = wanted;
  return wanted == none || axis == wanted;
}

/// The term for a read in `sweep`: what the sweep itself writes there, if it does, or else a load.
std::optional<int> read_within(Sweep& sweep, const Read& read, const Term& load, std::span<const int> moved) {
  int term = none;
  for (const Write& write : sweep.writes) {
    if (!may_overlap(sweep, write.target, sweep, read.source)) continue;
    if (write.target != read.source || write.reduction) return {};
    if (write.step <= read.version) term = write.term;
  }
  return term != none ? term : sweep.add_from(read, load, moved);
}

/// Whether `single` would reduce the results of the sweep's rows in many small blocks.
bool reduces_few_rows(const Sweep& single, const Sweep& sweep, const Machine& machine) {
  return sweep.outer_axis == none && single.outer_axis != none && single.shape != sweep.shape &&
         kernel::prefers_second_pass(element_count(single.shape), single.shape[single.outer_axis], machine);
}

std::optional<Sweep> append(Sweep sweep, Sweep single, const Machine& machine) {
  if (reduces_few_rows(single, sweep, machine)) return {};
  if (!align(single, sweep) || !take_axis(sweep.inner_axis, single.inner_axis) ||
      !take_axis(sweep.outer_axis, single.outer_axis))
    return {};
  Write write = single.writes[0];
  bool clashes = false;
  sweep.for_each_reference([&](const Reference& other) {
    clashes = clashes || (other != write.target && may_overlap(sweep, other, sweep, write.target));
  });
  if (clashes) return {};

  std::vector<int> moved;
  for (const Term& term : single.terms) {
    const std::optional<int> added = term.has_operand()
                                         ? read_within(sweep, single.reads[term.source], term, moved)
                                         : sweep.add_from(single, term, moved);
    if (!added) return {};
    moved.push_back(*added);
  }
  write.term = moved[write.term];
  sweep.writes.push_back(write);
  if (!sweep.fits() || !has_good_roles(sweep, machine)) return {};
  return sweep;
}

Sweep with_inner_reduction(Sweep single) {
  Write& write = single.writes[0];
  write.term =
      single.add(Term::reducing(*std::exchange(write.reduction, {}), write.target.dtype, write.term));
  single.inner_axis = std::exchange(single.outer_axis, none);
  return single;
}

}  // namespace

bool may_overlap(const Sweep& a, const Reference& in_a, const Sweep& b, const Reference& in_b) {
  if (in_a.buffer != in_b.buffer || in_a.buffer == none) return false;
  return in_a.detour != Detour::no || in_b.detour != Detour::no ||
         may_overlap(a.layout_of(in_a), b.layout_of(in_b), in_b.access.offset - in_a.access.offset);
}

void prefer_inner_reduction(Sweep& single, const Machine& machine) {
  if (single.outer_axis == none || single.stands_alone()) return;
  if (Sweep inner = with_inner_reduction(single); has_good_roles(inner, machine)) single = std::move(inner);
}

std::optional<Sweep> merge(const Sweep& sweep, Sweep single, const Machine& machine) {
  if (sweep.stands_alone() || single.stands_alone()) return {};
  if (single.outer_axis != none && single.shape == sweep.shape)
    if (std::optional<Sweep> merged = append(sweep, with_inner_reduction(single), machine)) return merged;
  return append(sweep, std::move(single), machine);
}

}  // namespace twinfold::plan
