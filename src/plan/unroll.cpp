#include "plan/unroll.hpp"

#include "kernel/tiling.hpp"

namespace twinfold::plan {
namespace {

/// Whether the elements along the axis can be the components of one, and those lie side by side.
bool can_pack(const Sweep& sweep, const Reference& reference, int axis) {
  const Dims& strides = reference.access.strides;
  return reference.buffer != none && axis == sweep.shape.size() - 1 &&
         strides[axis] == itemsize(reference.dtype) && strides[axis - 1] == strides[axis] * sweep.shape[axis];
}

/// The reference for one position along the axis, and its component there.
std::pair<Reference, int> at_position(const Sweep& sweep, Reference reference, int axis, int position,
                                      bool may_pack) {
  if (may_pack && can_pack(sweep, reference, axis)) {
    reference.components = static_cast<int>(sweep.shape[axis]);
    return {reference, position};
  }
  reference.access.offset += position * reference.access.strides[axis];
  return {reference, 0};
}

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

}  // namespace

bool repays_unrolling(const Sweep& sweep, int axis, const Machine& machine) {
  if (!sweep.can_unroll(axis, machine)) return false;
  if (axis == sweep.inner_axis || sweep.shape[axis] <= kernel::narrow_limit_with_gaps(machine)) return true;
  bool has_gaps = false;
  sweep.for_each_reference([&](const Reference& reference) {
    const Dims& strides = reference.access.strides;
    has_gaps = has_gaps || (reference.buffer != none && strides[axis] == itemsize(reference.dtype) &&
                            strides[axis - 1] != 0 && !can_pack(sweep, reference, axis));
  });
  return !has_gaps;
}

Sweep unroll(const Sweep& sweep, int axis) {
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
        const bool is_fetch = term.kind == Term::Kind::fetch;
        const auto [source, component] =
            at_position(sweep, sweep.reads[term.source].source, axis, position, !is_fetch);
        terms.push_back(unrolled.add(Read{source}, component, is_fetch ? terms[term.inputs[0]] : none));
      } else {
        terms.push_back(leaves.empty() ? unrolled.add_from(sweep, term, terms)
                                       : add_tree(unrolled, term, leaves));
      }
    }
  }
  for (const Write& write : sweep.writes)
    for (int position = 0; position < (write.target.access.strides[axis] != 0 ? length : 1); ++position)
      unrolled.writes.push_back({at_position(sweep, write.target, axis, position, !write.reduction).first,
                                 moved[position][write.term], write.step, write.reduction});

  Dims others = axis_range(0, sweep.shape.size());
  others.erase(axis);
  unrolled.rearrange(others);
  return unrolled;
}

}  // namespace twinfold::plan
