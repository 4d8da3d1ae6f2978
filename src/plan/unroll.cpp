#include "plan/unroll.hpp"

#include <algorithm>
#include <ranges>

#include "kernel/tiling.hpp"
#include "plan/components.hpp"
#include "plan/stores.hpp"

namespace twinfold::plan {
namespace {

/// For several axes. Stacks of 4 x 4 float32 matrices are quicker unrolled, and those of float64 slower.
constexpr std::int64_t most_positions = 16, most_bytes = 96;
/// Less work does not repay a kernel of its own.
constexpr std::int64_t least_elements = 256;

int add_tree(Sweep& sweep, const Term& reduction, std::vector<int> leaves) {
  const auto combine = [&](int a, int b) {
    return sweep.add(Term::combining(reduction.operation, reduction.dtype, a, b));
  };
  for (std::size_t count = leaves.size(); count > 1; count = (count + 1) / 2)
    for (std::size_t i = 0; i < count; i += 2)
      leaves[i / 2] = i + 1 < count ? combine(leaves[i], leaves[i + 1]) : leaves[i];
  Term finished = reduction;
  finished.kind = Term::Kind::finish;
  finished.inputs[0] = static_cast<std::int16_t>(leaves[0]);
  return sweep.add(finished);
}

bool repays_unrolling(const Sweep& sweep, int axis, const Machine& machine) {
  if (!sweep.can_unroll(axis, machine)) return false;
  if (axis == sweep.inner_axis || sweep.shape[axis] <= kernel::narrow_limit_with_gaps(machine)) return true;
  bool has_gaps = false;
  sweep.for_each_reference([&](const Reference& reference) {
    const Dims& strides = reference.access.strides;
    has_gaps = has_gaps || (reference.buffer != none && strides[axis] == itemsize(reference.dtype) &&
                            strides[axis - 1] != 0 && strides[axis - 1] != strides[axis] * sweep.shape[axis]);
  });
  return !has_gaps;
}

/// The same work without `axis`: each term is written out for each position along it, and a reduction along
/// it becomes its tree.
Sweep unroll(const Sweep& sweep, int axis) {
  const auto at = [&](Reference reference, int position) {
    reference.access.offset += position * reference.access.strides[axis];
    return reference;
  };
  const auto length = static_cast<int>(sweep.shape[axis]);
  Sweep unrolled;
  unrolled.shape = sweep.shape;
  unrolled.outer_axis = sweep.outer_axis;
  unrolled.is_scan = sweep.is_scan;
  // Terms that do not move along the axis come out equal, and so are shared.
  std::vector<std::vector<int>> moved(length);
  for (const Term& term : sweep.terms) {
    std::vector<int> leaves;
    if (term.kind == Term::Kind::reduce)
      for (const std::vector<int>& terms : moved) leaves.push_back(terms[term.inputs[0]]);
    for (int position = 0; position < length; ++position) {
      std::vector<int>& terms = moved[position];
      if (term.has_operand()) {
        terms.push_back(unrolled.add_from(Read{at(sweep.reads[term.source].source, position)}, term, terms));
      } else {
        terms.push_back(leaves.empty() ? unrolled.add_from(sweep, term, terms)
                                       : add_tree(unrolled, term, leaves));
      }
    }
  }
  for (const Write& write : sweep.writes)
    for (int position = 0; position < (write.target.access.strides[axis] != 0 ? length : 1); ++position)
      unrolled.writes.push_back(
          {at(write.target, position), moved[position][write.term], write.step, write.reduction});

  Dims others = axis_range(0, sweep.shape.size());
  others.erase(axis);
  unrolled.rearrange(others);
  unrolled.join_axes();
  return unrolled;
}

/// Unrolls all the short axes that come last, as of a stack of 3 x 3 matrices, if that leaves a long one.
std::optional<Sweep> unroll_rest(Sweep sweep, std::int64_t positions, const Machine& machine) {
  const int widest = std::ranges::max(
      sweep.writes | std::views::transform([](const Write& write) { return itemsize(write.target.dtype); }));
  while (sweep.shape.back() <= kernel::narrow_limit(machine)) {
    const int last = sweep.shape.size() - 1;
    const std::int64_t length = sweep.shape[last];
    positions *= length;
    if (positions > std::min(most_positions, most_bytes / widest) || last == sweep.outer_axis ||
        element_count(sweep.shape) < least_elements * length ||
        !KernelSize{.terms = length * std::ssize(sweep.terms)}.fits(last))
      return {};
    sweep = unroll(sweep, last);
  }
  Sweep packed = sweep;
  pack_components(packed);
  return packed.fits() ? std::optional(std::move(sweep)) : std::nullopt;
}

}  // namespace

void unroll_short_axes(Sweep& sweep, const Machine& machine) {
  if (sweep.shape.empty()) return;
  const bool reduces = sweep.inner_axis != none;
  const int first = reduces ? sweep.inner_axis : sweep.shape.size() - 1;
  if (!repays_unrolling(sweep, first, machine)) return;
  const std::int64_t positions = reduces ? 1 : sweep.shape[first];
  sweep = unroll(sweep, first);
  // A GPU's threads share a short row well enough, and have no registers to spare.
  if (!machine.is_gpu) sweep = unroll_rest(sweep, positions, machine).value_or(sweep);
}

}  // namespace twinfold::plan
