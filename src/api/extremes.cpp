#include "api/extremes.hpp"

#include "api/arrays.hpp"
#include "api/gather.hpp"
#include "api/reduce.hpp"
#include "core/bits.hpp"
#include "eval/placement.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {
namespace {

/// A shorter row stays in registers or the nearest cache for a second pass.
constexpr std::int64_t longest_row = 1 << 14;
/// A smaller array stays in a CPU's cache.
constexpr std::int64_t cached_bytes = 4 << 20;
/// With fewer elements, the launches that follow the pass over blocks cost more than they save.
constexpr std::int64_t least_for_blocks_on_cpu = 1 << 16, least_for_blocks_on_gpu = 1 << 23;
constexpr std::int64_t least_block_bytes = 1024, fewest_blocks = 8;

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

/// That needs the elements at hand: stored, side by side, and not on their way through a GPU.
bool suits_blocks(const Array& x, int axis) {
  const bool is_on_cpu = x.device().is_cpu();
  const std::int64_t length = x.shape()[axis];
  return x.size() >= (is_on_cpu ? least_for_blocks_on_cpu : least_for_blocks_on_gpu) &&
         length >= (is_on_cpu ? fewest_blocks * block_length(length, x.dtype()) : longest_row + 1) &&
         x.strides()[axis] == itemsize(x.dtype()) && x.ndim() < max_rank && is_stored(x) && is_aligned(x) &&
         (!is_on_cpu || engine::runs_on_cpu(cpu));
}

}  // namespace

Array position_of_extreme(const Array& x, Operation operation, const Dims& axes) {
  if (axes.size() > 1 && is_stored(x) && is_c_contiguous(*x.view().layout))
    return reshape(position_of_extreme(reshape(x, -1), operation, 0), Shape::filled(x.ndim(), 1));
  if (axes.size() == 1 && suits_blocks(x, static_cast<int>(axes[0])))
    return by_blocks(x, operation, static_cast<int>(axes[0]));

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
