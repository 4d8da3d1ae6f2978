#include "plan/components.hpp"

#include <algorithm>
#include <ranges>

namespace twinfold::plan {
namespace {

constexpr int most_components = 16;

/// Which component of `element` the reference is, if any.
std::optional<int> component_of(Reference element, const Reference& reference) {
  const std::int64_t bytes = itemsize(element.dtype),
                     component = (reference.access.offset - element.access.offset) / bytes;
  if (component < 0 || component >= std::exchange(element.components, 1)) return {};
  element.access.offset += component * bytes;
  return element == reference ? std::optional(static_cast<int>(component)) : std::nullopt;
}

/// Whether the sweep writes all of the element, or else reads all of it and writes none. A kernel knows that
/// it overwrites what it loads only if the two are one reference.
bool is_used_whole(const Sweep& sweep, const Reference& element) {
  std::vector<bool> is_read(element.components), is_written(element.components);
  for (const Read& read : sweep.reads)
    if (const std::optional<int> component = component_of(element, read.source)) is_read[*component] = true;
  for (const Write& write : sweep.writes) {
    const std::optional<int> component = component_of(element, write.target);
    if (!component) continue;
    if (write.reduction || is_written[*component]) return false;
    is_written[*component] = true;
  }
  return !std::ranges::contains(std::ranges::contains(is_written, true) ? is_written : is_read, false);
}

void pack(Sweep& sweep, const Reference& element) {
  for (Term& term : sweep.terms)
    if (term.has_operand())
      if (const std::optional<int> component = component_of(element, sweep.reads[term.source].source))
        term.component = static_cast<std::uint8_t>(*component);
  // The components' writes must be adjacent, and in order.
  std::ranges::stable_sort(sweep.writes, {},
                           [&](const Write& write) { return component_of(element, write.target); });
  sweep.for_each_reference([&](Reference& reference) {
    if (component_of(element, reference)) reference = element;
  });
}

}  // namespace

void pack_components(Sweep& sweep) {
  std::vector<Reference> elements;
  sweep.for_each_reference([&](Reference reference) {
    const std::int64_t stride = reference.access.strides.back(), count = stride / itemsize(reference.dtype);
    if (reference.buffer == none || reference.detour != Detour::no || count < 2 || count > most_components ||
        count * itemsize(reference.dtype) != stride)
      return;
    reference.components = static_cast<int>(count);
    elements.push_back(reference);
  });
  for (const Reference& element : elements)
    if (is_used_whole(sweep, element)) pack(sweep, element);
  sweep.prune();
}

}  // namespace twinfold::plan
