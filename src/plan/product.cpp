#include "plan/product.hpp"

#include <bitset>

#include "core/bits.hpp"
#include "kernel/product.hpp"
#include "plan/parts.hpp"

namespace twinfold::plan {
namespace {

using Axes = std::bitset<max_rank>;

/// Below these, packing and half-empty tiles cost more than the reuse gains.
constexpr std::int64_t least_side = 12, least_side_on_cpu = 8, least_length = 8, least_work = 1 << 17;
/// The left panels that a CPU's group takes should stay in its L2 cache.
constexpr std::int64_t block_bytes = 384 << 10;
constexpr std::int64_t least_part_length = 256;

/// One of the two terms, the axes along which it changes, and the longest along which the other does not.
struct Factor {
  int term = none;
  Axes axes;
  int own_axis = none;
  std::int64_t extent = 1;
};

/// The longer comes first.
std::array<Factor, 2> factors_of(const Sweep& sweep) {
  std::vector<Axes> moves;
  for (const Term& term : sweep.terms) {
    Axes& axes = moves.emplace_back();
    for (const int input : term.inputs)
      if (input != none) axes |= moves[input];
    for (int axis = 0; term.has_operand() && axis < sweep.shape.size(); ++axis)
      if (sweep.reads[term.source].source.access.strides[axis] != 0) axes.set(axis);
  }
  const auto& inputs = sweep.terms[sweep.writes[0].term].inputs;
  std::array<Factor, 2> factors;
  for (const int side : {0, 1}) {
    Factor& factor = factors[side] = {inputs[side], moves[inputs[side]]};
    factor.axes.set(sweep.outer_axis);
    for (int axis = 0; axis < sweep.shape.size(); ++axis)
      if (axis != sweep.outer_axis && factor.axes[axis] && !moves[inputs[1 - side]][axis] &&
          sweep.shape[axis] > factor.extent) {
        factor.own_axis = axis;
        factor.extent = sweep.shape[axis];
      }
  }
  if (factors[0].extent < factors[1].extent) std::swap(factors[0], factors[1]);
  return factors;
}

/// Adds the sweeps that fill a new buffer of panels, and gives its strides along the axes other than the
/// factor's own.
Reference pack(Sweep sweep, const Factor& factor, std::int64_t width, const Machine& machine,
               std::vector<BufferInfo>& buffers, std::vector<Sweep>& packs) {
  const int own = factor.own_axis, within = sweep.shape.size(),
            summed = std::exchange(sweep.outer_axis, none);
  const std::int64_t extent = factor.extent;
  Dims order;
  for (int axis = 0; axis < within; ++axis) {
    if (!factor.axes[axis]) sweep.shape[axis] = 1;
    if (axis != own && axis != summed) order.push_back(axis);
  }
  for (const int axis : {own, summed, within}) order.push_back(axis);
  sweep.shape[own] = ceil_div(extent, width);
  sweep.shape.push_back(width);
  const Layout layout = dense_layout(sweep.writes[0].target.dtype, sweep.shape, order);
  const Reference panels{.buffer = static_cast<int>(buffers.size()),
                         .dtype = layout.dtype,
                         .access = {0, broadcast_strides(layout, sweep.shape)}};
  buffers.push_back({extent_of(layout).bytes(), full_alignment});

  for (Read& read : sweep.reads) {
    Dims& strides = read.source.access.strides;
    strides.push_back(strides[own]);
    strides[own] *= width;
  }
  sweep.writes = {{panels, factor.term}};
  sweep.is_product = false;
  sweep.prune();
  const auto add = [&](std::int64_t first, std::int64_t count, std::int64_t used, bool repeats = false) {
    if (count == 0 || used == 0) return;
    Sweep& part = packs.emplace_back(sweep);
    part.for_each_reference(
        [&](Reference& reference) { reference.access.offset += first * reference.access.strides[own]; });
    for (Read& read : part.reads) read.source.access.strides[within] *= repeats ? 0 : 1;
    part.shape[own] = count;
    part.shape[within] = used;
    part.sort_axes();
  };
  add(0, extent / width, width);
  // The last panel's spare lanes are multiplied too. Old bytes may be subnormals, which slow a CPU down.
  if (extent % width != 0 && is_floating(layout.dtype) && !machine.is_gpu)
    add(extent / width, 1, width, /*repeats=*/true);
  add(extent / width, 1, extent % width);
  return panels;
}

/// The factor's elements, if a CPU can read them where they are.
std::optional<Reference> stored_rows(const Sweep& sweep, const Factor& factor, const Machine& machine) {
  const Term& term = sweep.terms[factor.term];
  if (machine.is_gpu || term.kind != Term::Kind::load) return {};
  const Reference& source = sweep.reads[term.source].source;
  if (source.byte_swapped || source.access.strides[sweep.outer_axis] != itemsize(source.dtype)) return {};
  return source;
}

}  // namespace

bool is_matrix_product(const Sweep& single, const Machine& machine) {
  const Write& write = single.writes[0];
  const Term& term = single.terms[write.term];
  if (single.is_scan || write.reduction != Operation::add || term.kind != Term::Kind::apply ||
      term.operation != Operation::multiply || single.shape.size() == max_rank)
    return false;
  const auto [longer, shorter] = factors_of(single);
  if (shorter.extent == 1) return false;
  const std::int64_t length = single.shape[single.outer_axis];
  // A GPU's tiles are too large for a stack of small products.
  const std::int64_t work =
      machine.is_gpu ? length * longer.extent * shorter.extent : element_count(single.shape);
  if (length < least_length || work < least_work) return false;
  if (machine.is_gpu) return shorter.extent >= least_side;
  // A nest would sum across its lanes for each element of the result: 5 to 15 times as slow, for X @ W.
  const auto runs_along_sum = [&](const Read& read) {
    const Dims& strides = read.source.access.strides;
    return strides[longer.own_axis] != 0 && strides[single.outer_axis] == itemsize(read.source.dtype);
  };
  return shorter.extent >= least_side_on_cpu ||
         (longer.extent >= least_side && std::ranges::any_of(single.reads, runs_along_sum));
}

std::vector<Launch> launches_of_product(Sweep sweep, const Machine& machine,
                                        std::vector<BufferInfo>& buffers) {
  sweep.join_axes();
  const Reference& result = sweep.writes[0].target;
  auto [left, right] = factors_of(sweep);
  // The lanes go along the result's rows, unless that would pack a long factor for a few uses.
  if (right.extent >= least_side_on_cpu &&
      result.access.strides[left.own_axis] < result.access.strides[right.own_axis])
    std::swap(left, right);
  kernel::Product product = kernel::tile_product(result.dtype, machine);
  std::vector<Sweep> packs, finishes;
  const std::optional<Reference> left_rows = stored_rows(sweep, left, machine);
  product.reads_left_rows = left_rows.has_value();
  std::array operands{
      left_rows ? *left_rows : pack(sweep, left, product.panel_rows(), machine, buffers, packs),
      pack(sweep, right, product.panel_columns(), machine, buffers, packs), result};

  const int summed = sweep.outer_axis;
  const std::int64_t rows = left.extent, columns = right.extent, length = sweep.shape[summed];
  const std::int64_t tiles =
      element_count(sweep.shape) / (rows * columns * length) * ceil_div(columns, product.panel_columns());
  // A small result is shared out along the sum too: to busy a GPU, and to keep a CPU's panels in its cache.
  const std::int64_t wanted_parts =
      machine.is_gpu ? 2 * machine.processors / (tiles * ceil_div(rows, product.panel_rows()))
                     : length / (4 * std::max(rows, columns));
  const std::int64_t part_length =
      std::max(ceil_pow2(ceil_div(length, std::max<std::int64_t>(wanted_parts, 1))), least_part_length);
  const std::int64_t parts = ceil_div(length, part_length);
  const std::int64_t block_rows =
      machine.is_gpu ? product.panel_rows()
                     : std::clamp<std::int64_t>(
                           floor_pow2(block_bytes / (std::min(length, part_length) * itemsize(result.dtype))),
                           4 * product.rows, 128);
  if (parts > 1) finishes = write_in_parts(sweep, parts, machine, buffers);
  operands[0].access.strides[summed] *= part_length;
  operands[1].access.strides[summed] *= part_length;
  operands[2] = result;

  Dims outer;
  for (int axis = 0; axis < sweep.shape.size(); ++axis)
    if (axis != left.own_axis && axis != right.own_axis && axis != summed) outer.push_back(axis);
  outer.push_back(summed);
  product.outer_rank = static_cast<std::uint8_t>(outer.size());
  product.has_dense_rows = result.access.strides[right.own_axis] == itemsize(result.dtype);

  Launch launch = launch_of("product", product);
  launch.grid = {tiles * parts * ceil_div(rows, block_rows), element_count(sweep.shape) > 16 * least_work};
  launch.add({rows, columns, length, part_length, block_rows});
  for (const std::int64_t axis : outer) launch.add(axis == summed ? parts : sweep.shape[axis]);
  for (const Reference& operand : operands) {
    launch.add_address(operand);
    for (const std::int64_t axis : outer) launch.add(operand.access.strides[axis]);
  }
  launch.add({operands[0].access.strides[left.own_axis], result.access.strides[left.own_axis],
              result.access.strides[right.own_axis]});

  std::vector<Launch> launches;
  add_launches(std::move(packs), machine, buffers, launches);
  launches.push_back(std::move(launch));
  add_launches(std::move(finishes), machine, buffers, launches);
  return launches;
}

}  // namespace twinfold::plan
