// Searching sorted vectors, and `isin`.
#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "api/gather.hpp"
#include "core/bits.hpp"
#include "eval/placement.hpp"
#include "kernel/bisection.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

/// Up to this many candidates, comparing with each is quicker than sorting them.
constexpr std::int64_t few_candidates = 32;
/// On a CPU, a table is quicker than comparing so many bytes, if there are enough elements to repay making
/// it.
constexpr std::int64_t least_tabled_bytes = 48, least_tabled_elements = 1 << 15;
/// Up to this many entries, a table stays within the 64 MiB of scratch that any call may take.
constexpr std::int64_t longest_table = 1 << 23;

/// A number becomes an array of its own dtype, as in NumPy, where `other` lives.
Array beside(const Operand& x, const Operand& other) {
  if (x.array() != nullptr) return *x.array();
  return full({}, x.scalar(),
              {x.scalar().dtype(), other.array() != nullptr ? other.array()->device() : default_device()});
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

}  // namespace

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
    const bool repays_table = all.size() * itemsize(x.dtype()) >= least_tabled_bytes &&
                              x.size() >= least_tabled_elements && engine::runs_on_cpu(x.device());
    if (repays_table || all.size() > few_candidates)
      if (std::optional<Array> found = look_up(x, all)) return *std::move(found);
    if (all.size() <= few_candidates) {
      Array found = zeros(x.shape(), {bool_, x.device()});
      for (std::int64_t i = 0; i < all.size(); ++i) found = found | (x == all[{i, ellipsis}]);
      return found;
    }
    const Array sorted = sort(all);
    return api::fetch(sorted, minimum(searchsorted(sorted, x), sorted.size() - 1)) == x;
  });
}

}  // namespace twinfold
