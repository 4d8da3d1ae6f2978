// Running sums and products.
#include "api/arrays.hpp"
#include "api/reduce.hpp"
#include "twinfold/creation.hpp"
#include "twinfold/manipulation.hpp"
#include "twinfold/reduction.hpp"

namespace twinfold {
namespace {

Array scan_axis(const Array& x, Operation operation, int axis) {
  const graph::Lock lock;
  std::array inputs{x.view().input()};
  return api::compute({graph::Form::scan, x.device(), api::result_layout(x.view().layout, x.dtype()), inputs,
                       operation, axis});
}

Array after_initial(const Array& totals, Scalar initial, int axis) {
  Shape shape = totals.shape();
  ++shape[axis];
  Array result = empty(shape, {totals.dtype(), totals.device()});
  const Array along = moveaxis(result, axis, 0);
  along.assign({Slice{.stop = 1}}, initial);
  along.assign({Slice{1}}, moveaxis(totals, axis, 0));
  return result;
}

Array scan(std::string_view name, const Array& x, const ScanOptions& options, Operation operation) {
  if (x.ndim() == 0) return scan(name, reshape(x, 1), options, operation);
  if (!options.axis && x.ndim() > 1)
    fail<ValueError>("{}: an array of shape {} needs an axis", name, x.shape());
  const int axis = api::normalize_axis(name, options.axis.value_or(0), x.ndim());
  const bool is_extreme = operation == Operation::minimum || operation == Operation::maximum;
  if (is_extreme && options.include_initial)
    fail<ValueError>("{}: there is no initial value to include", name);
  const DType dtype = options.dtype.value_or(is_extreme ? x.dtype() : api::total_dtype(x.dtype()));
  return api::as_one_operation({x}, [&] {
    const Array wide = api::as_accumulated(x, dtype);
    const Array totals = api::as_dtype(scan_axis(wide, operation, axis), dtype);
    return options.include_initial ? after_initial(totals, operation == Operation::multiply, axis) : totals;
  });
}

}  // namespace

Array cumulative_sum(const Array& x, const ScanOptions& options) {
  return scan("cumulative_sum", x, options, Operation::add);
}

Array cumulative_prod(const Array& x, const ScanOptions& options) {
  return scan("cumulative_prod", x, options, Operation::multiply);
}

Array cumulative_min(const Array& x, const ScanOptions& options) {
  return scan("cumulative_min", x, options, Operation::minimum);
}

Array cumulative_max(const Array& x, const ScanOptions& options) {
  return scan("cumulative_max", x, options, Operation::maximum);
}

}  // namespace twinfold
