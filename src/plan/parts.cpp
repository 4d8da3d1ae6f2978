#include "plan/parts.hpp"

#include "core/bits.hpp"
#include "plan/merge.hpp"

namespace twinfold::plan {
namespace {

/// A new buffer with a place for each part of a write's reduction, and the shape that it has.
std::pair<Reference, Shape> partial_results(const Sweep& sweep, const Write& write, std::int64_t parts,
                                            std::vector<BufferInfo>& buffers) {
  Shape shape = footprint(write.target, sweep.shape);
  shape[sweep.outer_axis] = parts;
  // Rows are padded, so that a GPU can keep to whole vectors.
  Shape padded = shape;
  if (std::int64_t& width = padded[padded.size() - 1]; width > full_alignment || sweep.is_scan)
    width = round_up(width, full_alignment);
  const Layout layout = dense_layout(write.target.dtype, padded);
  buffers.push_back({extent_of(layout).bytes(), full_alignment});
  return {{.buffer = static_cast<int>(buffers.size()) - 1,
           .dtype = layout.dtype,
           .access = {0, broadcast_strides({layout.dtype, shape, layout.strides}, shape)}},
          shape};
}

Sweep combining_parts(const Sweep& sweep, Write& write, std::int64_t parts,
                      std::vector<BufferInfo>& buffers) {
  const auto [partial, shape] = partial_results(sweep, write, parts, buffers);
  Sweep finish{.shape = shape, .outer_axis = sweep.outer_axis};
  finish.writes.push_back(
      {std::exchange(write.target, partial), finish.add(Read{partial}), write.step, write.reduction});
  finish.sort_axes();
  return finish;
}

/// Combines each subtree of `span` parts that is a left half into the one beside it, in place.
Sweep joining_subtrees(const Reference& totals, Shape shape, int axis, std::int64_t span,
                       Operation operation) {
  shape[axis] /= 2 * span;
  const auto ends = [&](std::int64_t first) {
    Reference reference = totals;
    reference.access.offset = (first - 1) * totals.access.strides[axis];
    reference.access.strides[axis] *= 2 * span;
    return reference;
  };
  Sweep sweep{.shape = shape};
  const int left = sweep.add(Read{ends(span)}), right = sweep.add(Read{ends(2 * span)});
  sweep.writes.push_back({ends(2 * span), sweep.add(Term::combining(operation, totals.dtype, left, right))});
  sweep.sort_axes();
  return sweep;
}

}  // namespace

std::vector<Sweep> write_in_parts(Sweep& sweep, std::int64_t parts, const Machine& machine,
                                  std::vector<BufferInfo>& buffers) {
  std::vector<Sweep> finishes;
  for (Write& write : sweep.writes) {
    if (!write.reduction) continue;
    Sweep finish = combining_parts(sweep, write, parts, buffers);
    if (std::optional<Sweep> merged =
            finishes.empty() ? std::nullopt : merge(finishes.back(), finish, machine)) {
      finishes.back() = std::move(*merged);
    } else {
      prefer_inner_reduction(finish, machine);
      finishes.push_back(std::move(finish));
    }
  }
  return finishes;
}

std::vector<Sweep> scan_in_parts(Sweep& scan, Sweep& totals, std::int64_t parts,
                                 std::vector<BufferInfo>& buffers) {
  totals.is_scan = false;
  std::vector<Sweep> subtrees;
  for (std::size_t i = 0; i < scan.writes.size(); ++i) {
    Write& write = scan.writes[i];
    const auto [partial, shape] = partial_results(scan, write, parts, buffers);
    write.carries = totals.writes[i].target = partial;
    for (std::int64_t span = 1; 2 * span < parts; span *= 2)
      subtrees.push_back(joining_subtrees(partial, shape, scan.outer_axis, span, *write.reduction));
  }
  return subtrees;
}

std::vector<Sweep> copy_strided_operands(Sweep& nest, const Machine& machine,
                                         std::vector<BufferInfo>& buffers) {
  constexpr std::int64_t least_uses = 4, most_bytes = 4 << 20;
  // A GPU's launch costs as much as a great many loads.
  const std::int64_t elements = element_count(nest.shape),
                     least_elements = machine.is_gpu ? 1 << 24 : 1 << 13;
  // The copies of components stay apart, so there must be room for them all.
  if (elements < least_elements || !nest.fits()) return {};
  std::vector<Sweep> copies;
  for (Read& read : nest.reads) {
    Reference& source = read.source;
    const Shape shape = footprint(source, nest.shape);
    const std::int64_t bytes = itemsize(source.dtype), count = element_count(shape);
    if (source.buffer == none || source.detour != Detour::no ||
        std::abs(source.access.strides.back()) <= bytes || elements < least_uses * count ||
        count * bytes > most_bytes)
      continue;
    Reference dense = source;
    dense.buffer = static_cast<int>(buffers.size());
    dense.access = {0, broadcast_strides(dense_layout(source.dtype, shape), shape)};
    buffers.push_back({count * bytes, full_alignment});
    copies.push_back(copying(shape, std::exchange(source, dense), dense));
  }
  return copies;
}

Sweep copying(const Shape& shape, Reference source, Reference target) {
  for (Reference* end : {&source, &target}) {
    end->dtype = unsigned_like(end->dtype);
    end->byte_swapped = false;
  }
  Sweep sweep;
  sweep.shape = shape;
  sweep.writes.push_back({target, sweep.add(Read{source})});
  sweep.sort_axes();
  return sweep;
}

}  // namespace twinfold::plan
