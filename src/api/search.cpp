// Searching sorted vectors, and the set functions built on that and on sorting.
#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "api/scatter.hpp"
#include "core/bits.hpp"
#include "eval/placement.hpp"
#include "kernel/bisection.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using api::starts_of_runs;

/// Up to this many candidates, comparing with each is quicker than sorting them.
constexpr std::int64_t few_candidates = 32;
/// Up to this many entries, a table stays within the 64 MiB of scratch that any call may take.
constexpr std::int64_t longest_table = 1 << 23;

/// A number becomes an array of the dtype that it and `other` promote to.
Array beside(const Operand& x, const Operand& other) {
  if (x.array() != nullptr) return *x.array();
  const Device device = other.array() != nullptr ? other.array()->device() : default_device();
  const bool fits = other.array() == nullptr || is_floating(other.array()->dtype());
  return full({}, x.scalar(), {fits ? result_type(std::array{x, other}) : x.scalar().dtype(), device});
}

/// Empty unless the candidates are integers that lie close enough together for a table of them all.
std::optional<Array> look_up(const Array& x, const Array& candidates) {
  if (!is_integer(promote_types(x.dtype(), candidates.dtype()))) return {};
  const Array lowest = min(candidates), highest = max(candidates);
  eval(lowest, highest);
  // Differences wrap, so whatever lies below the lowest comes out above the highest.
  const Scalar low = lowest.scalar().cast(uint64);
  const std::uint64_t reach = highest.scalar().cast(uint64).bits() - low.bits();
  if (reach >= static_cast<std::uint64_t>(std::min(x.size() + candidates.size(), longest_table))) return {};
  const Array table =
      zeros(reach + 2, {int32, engine::common_device("isin", x.device(), candidates.device())});
  table.assign({astype(astype(candidates, uint64) - low, int64)}, 1);
  return api::fetch(table, minimum(astype(x, uint64) - low, reach + 1)) != 0;
}

Unique runs_of(const Array& sorted, const Array& starts) {
  const Array ends = concat({starts, full(1, sorted.size(), {.device = sorted.device()})});
  return {.values = api::fetch(sorted, starts),
          .indices = {},
          .inverse_indices = {},
          .counts = ends[Slice{1}] - starts};
}

}  // namespace

Array api::starts_of_runs(const Array& sorted) {
  if (sorted.size() == 0) return astype(sorted, bool_);
  return (sorted != roll(sorted, 1)) | (arange(sorted.size(), {.device = sorted.device()}) == 0);
}

Array searchsorted(const Array& sorted, const Operand& values, Side side,
                   const std::optional<Array>& sorter) {
  if (sorted.ndim() != 1)
    fail<ValueError>("searchsorted: the sorted array has shape {}, and must be a vector", sorted.shape());
  if (sorter && sorter->shape() != sorted.shape())
    fail<ValueError>("searchsorted: the sorter has shape {}, and the array {}", sorter->shape(),
                     sorted.shape());
  const Array table = sorter ? take(sorted, *sorter) : sorted, wanted = beside(values, sorted);
  const Device device = engine::common_device("searchsorted", table.device(), wanted.device());
  const auto as_result = [](const Array& counts) {
    counts.view().is_scalar = counts.ndim() == 0;
    return counts;
  };
  if (table.size() == 0 || wanted.size() == 0) return as_result(zeros(wanted.shape(), {int64, device}));
  const Array near = api::native(table, device), dense = api::plain(wanted, device);
  const std::int64_t stride = near.strides()[0];
  const Array counts = empty(wanted.shape(), {int64, device});
  api::Direct direct(device);
  direct.launch("bisection",
                kernel::Bisection{table.dtype(), wanted.dtype(), side == Side::right,
                                  stride == itemsize(table.dtype()), !device.is_cpu()},
                {ceil_div(wanted.size(), kernel::Bisection::group_share),
                 wanted.size() >= api::Direct::least_parallel / 8},
                kernel::BisectionArguments{table.size(), stride, wanted.size(), direct.read(near),
                                           direct.read(dense), direct.write(counts)});
  return as_result(counts);
}

Array isin(const Operand& elements, const Operand& candidates) {
  return api::as_one_operation({elements, candidates}, [&] {
    const Array x = beside(elements, candidates), all = reshape(beside(candidates, elements), -1);
    if (all.size() <= few_candidates) {
      Array found = zeros(x.shape(), {bool_, x.device()});
      for (std::int64_t i = 0; i < all.size(); ++i) found = found | (x == all[{i, ellipsis}]);
      return found;
    }
    if (std::optional<Array> found = look_up(x, all)) return *std::move(found);
    const Array sorted = sort(all);
    return api::fetch(sorted, minimum(searchsorted(sorted, x), sorted.size() - 1)) == x;
  });
}

Array unique_values(const Array& x) {
  const Array sorted = sort(reshape(x, -1));
  return sorted[starts_of_runs(sorted)];
}

Unique unique_counts(const Array& x) {
  const Array sorted = sort(reshape(x, -1));
  return runs_of(sorted, flatnonzero(starts_of_runs(sorted)));
}

Unique unique_all(const Array& x) {
  const Array flat = reshape(x, -1), order = argsort(flat), sorted = api::fetch(flat, order);
  const Array is_start = starts_of_runs(sorted), starts = flatnonzero(is_start);
  Unique unique = runs_of(sorted, starts);
  unique.indices = api::fetch(order, starts);
  const Array inverse = empty(flat.shape(), {int64, x.device()});
  api::permute(inverse, order, cumulative_sum(is_start) - 1);
  unique.inverse_indices = reshape(inverse, x.shape());
  return unique;
}

}  // namespace twinfold
