#include "twinfold/product.hpp"

#include <algorithm>

#include "api/arrays.hpp"
#include "api/reduce.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/manipulation.hpp"

namespace twinfold {
namespace {

/// The sum over `axes`, which are dropped, of the products of two arrays that broadcast together.
Array sum_of_products(const Array& a, const Array& b, const Dims& axes) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  const auto widen = [&](const Array& x) { return api::as_accumulated(x, dtype); };
  return api::as_one_operation({a, b}, [&] {
    const Array sums = api::reduce(widen(a) * widen(b), Operation::add, axes, /*in_c_order=*/true);
    return api::finish_reduction(api::as_dtype(sums, dtype), axes, false);
  });
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0)
    fail<ValueError>("matmul: shapes {} and {} are not both vectors or matrices", a.shape(), b.shape());
  if (a.shape().back() != b.shape()[std::max(b.ndim() - 2, 0)])
    fail<ValueError>("matmul: shapes {} and {} do not match", a.shape(), b.shape());
  if (b.ndim() == 1) return sum_of_products(a, b, a.ndim() - 1);
  if (a.ndim() == 1) return sum_of_products(expand_dims(a, -1), b, b.ndim() - 2);
  const auto batch = [](const Array& x) { return Shape(std::span(x.shape().begin(), x.shape().end() - 2)); };
  const int batch_rank = api::broadcast("matmul", batch(a), batch(b)).size();
  return sum_of_products(expand_dims(a, -1), expand_dims(b, -3), batch_rank + 1);
}

Array vecdot(const Array& a, const Array& b, std::int64_t axis) {
  const Array left = moveaxis(a, api::normalize_axis("vecdot", axis, a.ndim()), -1);
  const Array right = moveaxis(b, api::normalize_axis("vecdot", axis, b.ndim()), -1);
  if (left.shape().back() != right.shape().back())
    fail<ValueError>("vecdot: shapes {} and {} differ along axis {}", a.shape(), b.shape(), axis);
  return sum_of_products(left, right, api::broadcast("vecdot", left.shape(), right.shape()).size() - 1);
}

Array tensordot(const Array& a, const Array& b, const Dims& a_axes, const Dims& b_axes) {
  const Dims left_axes = api::normalize_axes("tensordot", a_axes, a.ndim()),
             right_axes = api::normalize_axes("tensordot", b_axes, b.ndim());
  const auto matches = [&](std::int64_t left, std::int64_t right) {
    return a.shape()[left] == b.shape()[right];
  };
  if (!std::ranges::equal(left_axes, right_axes, matches))
    fail<ValueError>("tensordot: axes {} of shape {} do not match axes {} of shape {}", a_axes, a.shape(),
                     b_axes, b.shape());
  // The product's axes are the rest of a's, the summed ones as one, then the rest of b's.
  const int count = left_axes.size(), before = a.ndim() - count;
  return api::as_one_operation({a, b}, [&] {
    const Array left = moveaxis(a, left_axes, axis_range(before, a.ndim())),
                right = moveaxis(b, right_axes, axis_range(0, count));
    Shape left_shape(std::span(left.shape().begin(), before)), right_shape = from_axis(right.shape(), count);
    if (count > 0) {
      left_shape.push_back(element_count(from_axis(left.shape(), before)));
      right_shape.insert(0, left_shape.back());
    }
    const int rank = left_shape.size();
    return sum_of_products(expand_dims(reshape(left, left_shape), axis_range(rank, rank + b.ndim() - count)),
                           reshape(right, right_shape), axis_range(before, rank));
  });
}

Array tensordot(const Array& a, const Array& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim()))
    fail<ValueError>("tensordot: cannot sum over {} axes of shapes {} and {}", count, a.shape(), b.shape());
  return tensordot(a, b, axis_range(a.ndim() - count, a.ndim()), axis_range(0, count));
}

}  // namespace twinfold
