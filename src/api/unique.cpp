// The distinct elements of an array, from the runs that sorting makes.
#include "api/arrays.hpp"
#include "api/gather.hpp"
#include "api/order.hpp"
#include "api/scatter.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using api::starts_of_runs;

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
