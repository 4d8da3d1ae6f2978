#include "plan/nest.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/bits.hpp"
#include "core/find_or_add.hpp"
#include "kernel/schedule.hpp"
#include "plan/unroll.hpp"

namespace twinfold::plan {
namespace {

using kernel::Stride;

/// A smaller operand stays in the cache, in whatever order it is read.
constexpr std::int64_t least_reused_bytes = 1 << 18;

std::int64_t element_bytes(const Reference& reference) {
  return reference.buffer == none ? 1 : std::int64_t{itemsize(reference.dtype)} * reference.components;
}

/// The axis to walk as rows: the one that is reduced, or along which a transposed operand runs, or the next.
int choose_rows(const Sweep& sweep, int columns) {
  if (sweep.outer_axis != none && sweep.outer_axis != columns) return sweep.outer_axis;
  int rows = none;
  for (int axis = 0; axis < sweep.shape.size(); ++axis)
    if (axis != columns) rows = axis;
  sweep.for_each_reference([&](const Reference& reference) {
    const Dims& strides = reference.access.strides;
    const auto* unit = std::ranges::find(strides, element_bytes(reference));
    if (reference.buffer != none && unit != strides.end() && std::abs(strides[columns]) > *unit)
      rows = static_cast<int>(unit - strides.begin());
  });
  return rows;
}

/// Builds a kernel's nest from a sweep that has that shape.
class NestBuilder {
 public:
  NestBuilder(const Sweep& sweep, const Machine& machine, std::span<const BufferInfo> buffers)
      : sweep_(sweep), columns_(sweep.shape.size() - 1), rows_(columns_ - 1) {
    nest_.outer_rank = static_cast<std::uint8_t>(rows_);
    nest_.has_rows = sweep.shape[rows_] > 1 || sweep.outer_axis == rows_;
    nest_.reuses_blocks = repeats_largest_operand();
    nest_.terms = sweep.terms;
    for (const Write& write : sweep.writes) add_output(write);
    const auto written = std::ssize(references_);
    for (Term& term : nest_.terms) {
      if (term.has_operand()) term.source = operand_for(sweep.reads[term.source].source);
      if (term.kind == Term::Kind::scalar)
        numbers_.push_back(sweep.numbers[std::exchange(term.source, none)]);
    }
    for (int i = 0; i < std::ssize(references_); ++i) {
      nest_.operands.push_back(describe(references_[i], i < written));
      if (!machine.is_gpu && i >= written) nest_.operands[i].step = short_step(references_[i]);
      if (machine.is_gpu && references_[i].buffer != none) align(nest_.operands[i], references_[i], buffers);
    }
  }

  const kernel::Nest& nest() const { return nest_; }

  Launch launch(const kernel::Cut& cut) const {
    Launch launch;
    launch.key = kernel::key_of(nest_, cut.tiling);
    launch.build = [nest = nest_, tiling = cut.tiling] { return kernel::schedule(nest, tiling); };
    launch.grid = {ceil_div(cut.division.items, cut.division.items_per_group), cut.division.is_parallel,
                   cut.division.is_shared};
    std::vector<std::uint64_t>& words = launch.arguments;
    words = kernel::leading_arguments(sweep_.shape, cut.tiling, cut.division);
    for (const Reference& reference : references_) {
      launch.add_address(reference);
      launch.add(reference.access.strides);
    }
    for (const int number : numbers_) {
      launch.numbers.push_back({static_cast<int>(words.size()), number});
      words.push_back(0);
    }
    return launch;
  }

 private:
  bool repeats_largest_operand() const {
    std::int64_t largest = least_reused_bytes;
    bool repeats = false;
    sweep_.for_each_reference([&](const Reference& reference) {
      const std::int64_t bytes = element_count(footprint(reference, sweep_.shape)) * element_bytes(reference);
      if (reference.buffer == none || bytes < largest) return;
      largest = bytes;
      repeats = rows_ > 0 && std::count(reference.access.strides.begin(),
                                        reference.access.strides.begin() + rows_, 0) == rows_;
    });
    return repeats;
  }

  std::int16_t operand_for(const Reference& reference) {
    return static_cast<std::int16_t>(find_or_add(references_, reference));
  }

  void add_output(const Write& write) {
    kernel::Output output{operand_for(write.target), static_cast<std::int16_t>(write.term)};
    using Kind = kernel::Output::Kind;
    const bool goes_along = sweep_.outer_axis == columns_;
    if (sweep_.is_scan) {
      output.kind = goes_along ? Kind::scan_along : Kind::scan_down;
      output.reduction = *write.reduction;
      if (write.carries) output.carries = operand_for(*write.carries);
      if (write.carries && goes_along) per_segment_.push_back(*write.carries);
    } else if (write.reduction && goes_along) {
      nest_.terms.push_back(Term::reducing(*write.reduction, write.target.dtype, output.term));
      output.term = static_cast<std::int16_t>(nest_.terms.size() - 1);
      per_segment_.push_back(write.target);
    } else if (write.reduction) {
      output.kind = Kind::totals_down;
      output.reduction = *write.reduction;
    }
    nest_.outputs.push_back(output);
  }

  kernel::Operand describe(const Reference& reference, bool is_written) const {
    const bool is_fetched = reference.detour != Detour::no;
    const auto kind = [&](int axis, bool may_reverse) {
      const std::int64_t stride = reference.access.strides[axis];
      if (stride == 0) return Stride::zero;
      if (reference.buffer == none || (is_fetched && axis == rows_)) return Stride::any;
      if (stride == element_bytes(reference)) return Stride::unit;
      return may_reverse && !is_fetched && stride == -element_bytes(reference) ? Stride::reverse
                                                                               : Stride::any;
    };
    kernel::Operand operand{.dtype = reference.dtype,
                            .byte_swapped = reference.byte_swapped,
                            .components = static_cast<std::uint8_t>(reference.components),
                            .row = kind(rows_, false),
                            .column = kind(columns_, true)};
    if (std::ranges::contains(per_segment_, reference)) operand.column = Stride::zero;
    // What is written must be masked by row, even where there is only one.
    if (operand.row == Stride::zero && is_written) operand.row = Stride::any;
    return operand;
  }

  /// Such as that of one channel of an image.
  std::int8_t short_step(const Reference& reference) const {
    const std::int64_t stride = reference.access.strides[columns_], bytes = itemsize(reference.dtype),
                       length = std::abs(stride);
    const bool is_short = reference.buffer != none && reference.detour != Detour::displaced &&
                          reference.components == 1 && stride % bytes == 0 && length > bytes &&
                          length <= std::min<std::int64_t>(4 * bytes, 16);
    return static_cast<std::int8_t>(is_short ? stride / bytes : 0);
  }

  /// A CPU's loads take any address, so only a GPU's kernels depend on this.
  void align(kernel::Operand& operand, const Reference& reference,
             std::span<const BufferInfo> buffers) const {
    std::int64_t alignment =
        std::gcd(reference.access.offset, std::int64_t{buffers[reference.buffer].alignment});
    const int dense_axis = operand.column == Stride::unit ? columns_ : operand.is_transposed() ? rows_ : none;
    for (int axis = 0; axis <= columns_; ++axis)
      if (axis != dense_axis) alignment = std::gcd(alignment, reference.access.strides[axis]);
    if (dense_axis == none || reference.detour == Detour::displaced)
      alignment = std::gcd(alignment, std::int64_t{itemsize(reference.dtype)});
    operand.alignment = static_cast<std::uint8_t>(alignment);
  }

  const Sweep& sweep_;
  int columns_, rows_;
  kernel::Nest nest_;
  std::vector<Reference> references_, per_segment_;
  std::vector<int> numbers_;
};

}  // namespace

void shape_as_nest(Sweep& sweep, const Machine& machine) {
  // A chunk's axes may have length 1. One that is reduced stays, to be walked like any other.
  Dims long_axes;
  for (int axis = 0; axis < sweep.shape.size(); ++axis)
    if (sweep.shape[axis] > 1 || axis == sweep.outer_axis) long_axes.push_back(axis);
  sweep.rearrange(long_axes);
  sweep.join_axes();
  sweep.join_reductions();
  unroll_short_axes(sweep, machine);
  const int columns = sweep.inner_axis != none ? sweep.inner_axis : sweep.shape.size() - 1;
  const int rows = columns == none ? none : choose_rows(sweep, columns);
  Dims order;
  for (int axis = 0; axis < sweep.shape.size(); ++axis)
    if (axis != rows && axis != columns) order.push_back(axis);
  order.push_back(rows);
  order.push_back(columns);
  sweep.rearrange(order);
  // A lone element is a vector of length 1, so that it needs no kernel of its own.
  if (columns == none)
    sweep.for_each_reference(
        [](Reference& reference) { reference.access.strides[1] = element_bytes(reference); });
}

kernel::Nest nest_of(const Sweep& sweep, const Machine& machine, std::span<const BufferInfo> buffers) {
  return NestBuilder(sweep, machine, buffers).nest();
}

Launch launch_of_nest(const Sweep& sweep, const kernel::Cut& cut, const Machine& machine,
                      std::span<const BufferInfo> buffers) {
  return NestBuilder(sweep, machine, buffers).launch(cut);
}

}  // namespace twinfold::plan
