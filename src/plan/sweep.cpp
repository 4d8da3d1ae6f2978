#include "plan/sweep.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/find_or_add.hpp"
#include "kernel/tiling.hpp"
#include "kernel/tree.hpp"
#include "plan/stores.hpp"

namespace twinfold::plan {
namespace {

bool walks_as_one(const Sweep& sweep, std::int64_t outer, std::int64_t inner) {
  bool joins = true;
  sweep.for_each_reference([&](const Reference& reference) {
    joins = joins && reference.access.strides[outer] == sweep.shape[inner] * reference.access.strides[inner];
  });
  return joins;
}

}  // namespace

Shape footprint(const Reference& reference, Shape shape) {
  for (int axis = 0; axis < shape.size(); ++axis)
    if (reference.access.strides[axis] == 0) shape[axis] = 1;
  return shape;
}

int Sweep::add(const Term& term) { return find_or_add(terms, term); }

int Sweep::add(const Read& read, int component, int detour) {
  // Versions may differ where the elements do not, and each is checked against the writes by itself.
  const auto is_same = [&](const Read& other) {
    return other.source == read.source && other.version == read.version;
  };
  return add(Term{.kind = read.source.buffer == none ? Term::Kind::position
                          : detour != none           ? Term::Kind::fetch
                                                     : Term::Kind::load,
                  .dtype = read.source.dtype,
                  .component = static_cast<std::uint8_t>(component),
                  .source = static_cast<std::int16_t>(find_or_add(reads, read, is_same)),
                  .inputs = {static_cast<std::int16_t>(detour), none, none}});
}

int Sweep::add_number(int number, DType dtype) {
  return add(Term{.kind = Term::Kind::scalar,
                  .dtype = dtype,
                  .source = static_cast<std::int16_t>(find_or_add(numbers, number))});
}

int Sweep::add_from(const Sweep& other, Term term, std::span<const int> moved) {
  if (term.kind == Term::Kind::scalar) return add_number(other.numbers[term.source], term.dtype);
  for (std::int16_t& input : term.inputs)
    if (input != none) input = static_cast<std::int16_t>(moved[input]);
  return add(term);
}

int Sweep::add_from(const Read& read, const Term& term, std::span<const int> moved) {
  return add(read, term.component, term.kind == Term::Kind::fetch ? moved[term.inputs[0]] : none);
}

void Sweep::rearrange(const Dims& old_axes) {
  const auto pick = [&](Dims& dims, std::int64_t fresh) {
    Dims picked;
    for (const std::int64_t axis : old_axes) picked.push_back(axis == none ? fresh : dims[axis]);
    dims = picked;
  };
  pick(shape, 1);
  for_each_reference([&](Reference& reference) { pick(reference.access.strides, 0); });
  for (int* axis : {&inner_axis, &outer_axis}) {
    const auto* found = std::ranges::find(old_axes, *axis);
    *axis = *axis == none || found == old_axes.end() ? none : static_cast<int>(found - old_axes.begin());
  }
}

void Sweep::sort_axes() {
  Dims left, sorted;
  for (int axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1) left.push_back(axis);
  // From the inside out: each reference votes, with its bytes, for the axis of its shortest stride.
  while (!left.empty()) {
    std::array<double, max_rank> votes{};
    const auto vote = [&](const Reference& reference, double weight) {
      const auto stride = [&](std::int64_t axis) { return std::abs(reference.access.strides[axis]); };
      // A gather moves along the other axes too, and far.
      const bool is_gathered = reference.detour == Detour::displaced;
      weight *= static_cast<double>(element_count(is_gathered ? shape : footprint(reference, shape)));
      // A vector is read as well from either side, and only breaks ties.
      if (!is_gathered && std::ranges::count(reference.access.strides, 0) + 1 >= shape.size()) weight /= 16;
      int choice = none;
      for (int i = 0; i < left.size(); ++i)
        if (stride(left[i]) != 0 && (choice == none || stride(left[i]) <= stride(left[choice]))) choice = i;
      if (choice != none && reference.buffer != none) votes[choice] += weight * itemsize(reference.dtype);
    };
    for (const Read& read : reads) vote(read.source, 1);
    for (const Write& write : writes) vote(write.target, 1.5);
    int winner = left.size() - 1;
    for (int i = winner; i-- > 0;)
      if (votes[i] > votes[winner]) winner = i;
    sorted.insert(0, left[winner]);
    left.erase(winner);
  }
  rearrange(sorted);
}

void Sweep::join_axes() {
  Dims kept;
  const auto is_free = [&](std::int64_t axis) { return axis != inner_axis && axis != outer_axis; };
  for (int axis = shape.size(); axis-- > 0;) {
    if (!kept.empty() && is_free(axis) && is_free(kept[0]) && walks_as_one(*this, axis, kept[0])) {
      shape[kept[0]] *= shape[axis];
    } else {
      kept.insert(0, axis);
    }
  }
  rearrange(kept);
}

void Sweep::join_reductions() {
  // Many short runs are better unrolled, or reduced down.
  constexpr std::int64_t least_length = 64;
  const auto [first, second] = std::minmax({inner_axis, outer_axis});
  if (first == none || second != first + 1 || shape[first] * shape[second] < least_length ||
      !walks_as_one(*this, first, second))
    return;
  Sweep joined = *this;
  for (Write& write : joined.writes) {
    if (!write.reduction) continue;
    const Term& term = terms[write.term];
    if (term.kind != Term::Kind::reduce || term.operation != *write.reduction ||
        !kernel::Reduction{term.operation, term.dtype}.is_exact())
      return;
    write.term = term.inputs[0];
  }
  joined.prune();
  if (std::ranges::contains(joined.terms, Term::Kind::reduce, &Term::kind)) return;
  joined.shape[second] *= shape[first];
  joined.inner_axis = none;
  joined.outer_axis = second;
  Dims kept = axis_range(0, shape.size());
  kept.erase(first);
  joined.rearrange(kept);
  *this = std::move(joined);
}

void Sweep::prune() {
  std::vector<bool> is_needed(terms.size());
  for (const Write& write : writes) is_needed[write.term] = true;
  for (std::size_t term = terms.size(); term-- > 0;)
    for (const int input : terms[term].inputs)
      if (is_needed[term] && input != none) is_needed[input] = true;

  Sweep kept;
  std::vector<int> moved(terms.size(), none);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    if (is_needed[i])
      moved[i] = term.has_operand() ? kept.add_from(reads[term.source], term, moved)
                                    : kept.add_from(*this, term, moved);
  }
  for (Write& write : writes) write.term = moved[write.term];
  terms = std::move(kept.terms);
  reads = std::move(kept.reads);
  numbers = std::move(kept.numbers);
}

bool Sweep::fits(std::int64_t copies) const {
  const std::int64_t operands = copies * std::ssize(reads) + copies * std::ssize(writes);
  const int cost =
      std::ranges::fold_left(terms, 0, [](int sum, const Term& term) { return sum + term.cost(); });
  return KernelSize{copies * cost, copies * std::ssize(terms), operands, std::ssize(numbers)}.fits(
      shape.size());
}

bool Sweep::can_unroll(int axis, const Machine& machine) const {
  return shape.size() > 1 && axis != outer_axis && shape[axis] <= kernel::narrow_limit(machine) &&
         fits(shape[axis]);
}

Layout Sweep::layout_of(const Reference& reference) const {
  return {reference.dtype, shape, reference.access.strides};
}

}  // namespace twinfold::plan
