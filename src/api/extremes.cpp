#include "api/extremes.hpp"

#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/reduce.hpp"
#include "core/bits.hpp"
#include "eval/placement.hpp"
#include "kernel/extreme.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {
namespace {

/// A shorter row stays in registers or the nearest cache for a second pass.
constexpr std::int64_t longest_row = 1 << 14;
/// A smaller array stays in a CPU's cache.
constexpr std::int64_t cached_bytes = 4 << 20;
/// With fewer elements, the launches that follow the pass over blocks cost more than they save.
constexpr std::int64_t least_for_blocks_on_gpu = 1 << 23;
constexpr std::int64_t least_block_bytes = 1024;
/// On a CPU: what a group takes, and what repays sharing among threads that are awake, and waking them.
constexpr std::int64_t group_bytes = 64 << 10, shared_bytes = 192 << 10, parallel_bytes = 1 << 20;
/// Many short rows are better reduced several to a vector.
constexpr std::int64_t short_row = 64, many_rows = 128;

/// Each element's number in C order over the axes, in a shape that broadcasts with `x`.
Array numbers_over(const Array& x, const Dims& axes, bool counts_down = false) {
  Shape shape = Shape::filled(x.ndim(), 1);
  for (const std::int64_t axis : axes) shape[axis] = x.shape()[axis];
  const Array numbers = arange(element_count(shape), {.device = x.device()});
  return reshape(counts_down ? flip(numbers) : numbers, shape);
}

/// With the value's rank above and the position below, one greatest key of the given dtype holds both.
Array by_keys(const Array& x, Operation operation, const Dims& axes, DType key) {
  const Array ranks =
      twinfold::apply(operation == Operation::maximum ? Operation::rank_upwards : Operation::rank_downwards,
                      std::array<Operand, 1>{x});
  const int shift = 8 * (itemsize(key) - itemsize(x.dtype())) - 1;
  const Array numbers = numbers_over(x, axes, /*counts_down=*/true);
  const Array keys = as_dtype(ranks, key) << shift | as_dtype(numbers, key);
  const Array greatest = as_dtype(reduce(keys, Operation::maximum, axes, /*in_c_order=*/true), int64);
  return numbers.size() - 1 - (greatest & ((std::int64_t{1} << shift) - 1));
}

/// The number of the first element that is `best`, or their count if none is.
Array search(const Array& x, const Array& best, const Dims& axes) {
  const Array is_best = is_floating(x.dtype()) ? (bits_of(x) == bits_of(best)) | isnan(x) : x == best;
  const Array numbers = numbers_over(x, axes);
  const bool is_narrow = itemsize(x.dtype()) <= 4 && std::in_range<std::int32_t>(numbers.size());
  const Array found = where(is_best, as_dtype(numbers, is_narrow ? int32 : int64), numbers.size());
  return as_dtype(reduce(found, Operation::minimum, axes, /*in_c_order=*/true), int64);
}

std::int64_t block_length(std::int64_t length, DType dtype) {
  return std::max(std::int64_t{1} << (floor_log2(length) / 2 + 1), least_block_bytes / itemsize(dtype));
}

/// One plain pass finds the extreme of each block, and then only the first block that has the best is
/// searched. The last block starts early enough to be whole.
Array by_blocks(const Array& x, Operation operation, int axis) {
  const std::int64_t length = x.shape()[axis], block = block_length(length, x.dtype()), last = length - block,
                     bytes = itemsize(x.dtype());
  const int within = x.ndim();
  const auto widened = [&](const Array& values) { return as_dtype(values, accumulator_of(x.dtype())); };
  Shape shape = x.shape();
  Dims strides = x.strides();
  shape.push_back(block);
  strides.push_back(bytes);
  shape[axis] = length / block;
  strides[axis] = block * bytes;
  const Array of_blocks = reduce(widened(view_of(x, shape, strides)), operation, within);
  shape[axis] = 1;
  const Array of_last = reduce(widened(view_of(x, shape, strides, last * bytes)), operation, within);
  const Array best =
      twinfold::apply(operation, std::array<Operand, 2>{reduce(of_blocks, operation, axis), of_last});
  const Array start = minimum(search(of_blocks, best, axis) * block, last);
  return squeeze(start + search(widened(fetch(x, shape, strides, 0, start * bytes)), best, within), within);
}

/// One kernel on a CPU, whose threads take whole rows. Those are evenly spaced.
Array by_rows(const Array& x, Operation operation, int axis) {
  Shape shape = x.shape();
  const std::int64_t length = std::exchange(shape[axis], 1), rows = x.size() / length,
                     row_bytes = length * itemsize(x.dtype()), share = ceil_div(group_bytes, row_bytes),
                     stride = x.ndim() == 2 ? x.strides()[1 - axis] : row_bytes;
  Array positions = empty(shape, {int64, cpu});
  Direct direct(cpu);
  direct.launch(
      "extreme", kernel::extreme_for(operation, x.dtype(), length, runtime::backend(cpu).machine()),
      {ceil_div(rows, share), rows * row_bytes > parallel_bytes, rows * row_bytes > shared_bytes},
      kernel::ExtremeArguments{rows, share, stride, length, direct.read(x), direct.write(positions)});
  return positions;
}

/// Those two need the elements at hand: stored, side by side, and not on their way through a GPU.
bool is_at_hand(const Array& x, int axis) {
  return x.size() > 0 && x.strides()[axis] == itemsize(x.dtype()) && is_stored_or_written(x) &&
         (!x.device().is_cpu() || engine::runs_on_cpu(cpu));
}

bool suits_rows(const Array& x, int axis) {
  if (!x.device().is_cpu() || x.is_byte_swapped() || (x.ndim() > 2 && !is_c_contiguous(*x.view().layout)))
    return false;
  const std::int64_t length = x.shape()[axis], rows = x.size() / length;
  if (length < short_row) return rows < many_rows;
  return x.size() * itemsize(x.dtype()) <= parallel_bytes ||
         rows >= 4 * runtime::backend(cpu).machine().processors;
}

bool suits_blocks(const Array& x, int axis) {
  return x.shape()[axis] > longest_row && (x.device().is_cpu() || x.size() >= least_for_blocks_on_gpu) &&
         x.ndim() < max_rank && is_aligned(x);
}

}  // namespace

Array position_of_extreme(const Array& x, Operation operation, const Dims& axes) {
  if (axes.size() > 1 && is_stored_or_written(x) && is_c_contiguous(*x.view().layout))
    return reshape(position_of_extreme(reshape(x, -1), operation, 0), Shape::filled(x.ndim(), 1));
  if (const int axis = axes.size() == 1 ? static_cast<int>(axes[0]) : -1; axis >= 0 && is_at_hand(x, axis)) {
    if (suits_rows(x, axis)) return by_rows(x, operation, axis);
    if (suits_blocks(x, axis)) return by_blocks(x, operation, axis);
  }

  const std::int64_t count = axes.size() == 1 ? x.shape()[axes[0]] : x.size();
  const int bytes = itemsize(x.dtype()), key_bits = 8 * bytes + floor_log2(count) + 1;
  if (key_bits < 32) return by_keys(x, operation, axes, int32);
  // Finding the extreme and then searching takes two passes, but no wider lanes.
  const bool rereads_cheaply = (x.device().is_cpu() && x.size() * bytes <= cached_bytes) ||
                               (axes.size() == 1 && x.strides()[axes[0]] == bytes && count <= longest_row);
  if (key_bits < 64 && !rereads_cheaply) return by_keys(x, operation, axes, int64);
  const Array wide = as_dtype(x, accumulator_of(x.dtype()));
  return search(wide, reduce(wide, operation, axes), axes);
}

}  // namespace twinfold::api
