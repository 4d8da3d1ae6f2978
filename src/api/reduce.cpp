#include "api/reduce.hpp"

#include <ranges>

#include "api/arrays.hpp"
#include "twinfold/manipulation.hpp"

namespace twinfold::api {
namespace {

Array reduce_axis(const Array& x, Operation operation, int axis, bool in_c_order) {
  const graph::Lock lock;
  const Layout* source = x.view().layout.get();
  Shape shape = source->shape;
  shape[axis] = 1;
  graph::LayoutRef layout =
      graph::share(dense_layout_like(x.dtype(), shape, {&source, in_c_order ? 0U : 1U}));
  if (x.size() == 0) {
    std::array identity{input_of(Scalar(operation == Operation::multiply).cast(x.dtype()))};
    return compute({graph::Form::cast, x.device(), std::move(layout), identity});
  }
  std::array inputs{x.view().input()};
  return compute({graph::Form::reduce, x.device(), std::move(layout), inputs, operation, axis});
}

}  // namespace

Array reduce(const Array& x, Operation operation, const Dims& axes, bool in_c_order) {
  // Over no axes, each element is a run of one.
  if (axes.empty()) return squeeze(reduce_axis(expand_dims(x, 0), operation, 0, in_c_order), 0);
  Array result = x;
  for (const std::int64_t axis : axes | std::views::reverse)
    result = reduce_axis(result, operation, static_cast<int>(axis), in_c_order);
  return result;
}

Array as_accumulated(const Array& x, DType dtype) {
  return as_dtype(as_dtype(x, dtype), accumulator_of(dtype));
}

Array finish_reduction(const Array& reduced, const Dims& axes, bool keepdims) {
  Array result = squeeze(reduced, keepdims ? Dims{} : axes);
  result.view().is_scalar = result.ndim() == 0;
  return result;
}

}  // namespace twinfold::api
