// Finding the elements that a mask picks.
#include <numeric>

#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "core/bits.hpp"
#include "core/fail.hpp"
#include "kernel/selection.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using Step = kernel::Selection::Step;

/// For each element of `x` that is not zero, that of the plain `values` if they are given, or else its
/// position.
Array select(const Array& x, const Array* values) {
  const Device device = x.device();
  runtime::Backend& backend = runtime::backend(device);
  api::Direct direct(device);
  const Array mask = api::steady(x, bool_);
  kernel::SelectionArguments words{};
  words.length = x.size();
  words.tile_length = kernel::selection_tile_length(x.size(), backend.machine());
  words.mask = direct.read(mask);
  const runtime::Grid grid{ceil_div(x.size(), words.tile_length), x.size() >= api::Direct::least_parallel};
  const bool is_aligned =
      !device.is_cpu() && std::bit_cast<std::uintptr_t>(words.mask) % plan::full_alignment == 0;
  kernel::Selection selection{.is_gpu = !device.is_cpu(),
                              .alignment = static_cast<std::uint8_t>(is_aligned ? plan::full_alignment : 1)};

  const runtime::Memory table = runtime::allocate(device, grid.groups * sizeof(std::int64_t));
  words.counts = table.data();
  direct.launch("selection", selection, grid, words);
  std::vector<std::int64_t> counts(grid.groups);
  backend.download(reinterpret_cast<std::byte*>(counts.data()), table.data(),
                   counts.size() * sizeof counts[0]);
  words.total = std::reduce(counts.begin(), counts.end());

  Array result = empty(words.total, {values != nullptr ? values->dtype() : int64, device});
  if (words.total == 0) return result;
  selection.step = values != nullptr ? Step::move_values : Step::move_positions;
  selection.dtype = unsigned_like(result.dtype());
  if (values != nullptr) words.values = direct.read(*values);
  words.results = direct.write(result);
  direct.launch("selection", selection, grid, words);
  return result;
}

}  // namespace

Array flatnonzero(const Array& x) {
  return x.size() == 0 ? empty(0, {int64, x.device()}) : select(x, nullptr);
}

Array api::compress(const Array& x, const Array& mask) {
  const Array values = plain(with_plain_bools(x), x.device());
  return select(mask, &values);
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: a 0-d array has no indices; reshape it to a vector");
  std::vector<Array> indices(x.ndim(), flatnonzero(x));
  for (int axis = x.ndim(); axis-- > 1;) {
    indices[axis - 1] = floor_divide(indices[axis], x.shape()[axis]);
    indices[axis] = indices[axis] - indices[axis - 1] * x.shape()[axis];
  }
  return indices;
}

}  // namespace twinfold
