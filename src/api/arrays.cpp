#include "api/arrays.hpp"

#include "twinfold/elementwise.hpp"

namespace twinfold::api {

using graph::Ref;
using graph::Storage;

Array array_of(Ref<Storage> storage, bool is_scalar) {
  graph::LayoutRef layout = storage->current->layout;
  auto* view = new graph::View(std::move(storage), std::move(layout));
  view->is_scalar = is_scalar;
  return Array(view);
}

Ref<Storage> allocate(Device device, graph::LayoutRef layout) {
  runtime::Memory memory = runtime::allocate(device, static_cast<std::size_t>(layout->extent.bytes()));
  std::byte* data = memory.data();
  return Ref(new Storage(graph::make_stored(device, std::move(layout), {data, std::move(memory), {}})));
}

Array compute(engine::Recipe&& recipe, bool is_scalar) {
  if (recipe.layout->size == 0) return array_of(allocate(recipe.device, std::move(recipe.layout)));
  return array_of(engine::record(std::move(recipe)), is_scalar);
}

Array view_of(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift) {
  // Writing through a view of a scalar must not change the scalar.
  const Array source = x.is_scalar() ? copy(x) : x;
  const graph::View& base = source.view();
  graph::LayoutRef layout = graph::share({base.layout->dtype, shape, strides, base.layout->byte_swapped});
  const std::int64_t offset = layout->size == 0 ? 0 : base.offset + shift;
  auto* view = new graph::View(base.storage, std::move(layout), offset);
  view->is_read_only = base.is_read_only;
  return Array(view);
}

graph::Input input_of(const Scalar& number) {
  return {{}, graph::scalar_layout(number.dtype()), static_cast<std::int64_t>(number.bits())};
}

graph::LayoutRef result_layout(const graph::LayoutRef& operand, DType dtype) {
  if (operand->dtype == dtype && operand->is_result_layout) return operand;
  check_shape("astype", operand->shape, dtype);
  return graph::share(dense_layout_like(dtype, operand->shape, std::array<const Layout*, 1>{operand.get()}));
}

graph::LayoutRef copy_layout(const graph::LayoutRef& source, DType dtype) {
  if (!source->may_overlap_itself || source->size == 0) return result_layout(source, dtype);
  check_shape("astype", source->shape, dtype);
  Dims order = axis_range(0, source->rank());
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::int64_t axis) { return std::abs(source->strides[axis]); });
  return graph::share(dense_layout(dtype, source->shape, order));
}

Array cast(const Array& x, graph::LayoutRef layout) {
  std::array inputs{x.view().input()};
  return compute({graph::Form::cast, x.device(), std::move(layout), inputs}, x.is_scalar());
}

Array laid_out(const Array& result, const Layout& layout) {
  const Layout& own = *result.view().layout;
  if (own.strides == layout.strides ||
      broadcast_strides(own, own.shape) == broadcast_strides(layout, layout.shape))
    return result;
  return cast(result, graph::share(layout));
}

bool is_stored(const Array& x) {
  const graph::Lock lock;
  return !x.view().storage->current->is_pending();
}

bool is_stored_or_written(const Array& x) {
  const graph::Lock lock;
  return !x.view().storage->current->before_updates().is_pending();
}

void check_writable(std::string_view operation, const graph::View& view) {
  if (view.is_scalar)
    fail<TypeError>("{}: a scalar is a copy, and cannot be written to; assign to an index of its array",
                    operation);
  if (view.is_read_only) fail<ValueError>("{}: the destination is read-only", operation);
  if (view.layout->may_overlap_itself && view.layout->size > 0)
    fail<ValueError>("{}: the destination's elements overlap each other, with shape {} and strides {}",
                     operation, view.layout->shape, view.layout->strides);
}

int normalize_axis(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail<AxisError>("{}: axis {} is out of bounds for an array of dimension {}", operation, axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims normalize_axes(std::string_view operation, const Dims& axes, int rank) {
  Dims normal;
  for (const std::int64_t given : axes) {
    const int axis = normalize_axis(operation, given, rank);
    if (std::ranges::contains(normal, axis))
      fail<ValueError>("{}: axis {} is repeated in {}", operation, axis, axes);
    normal.push_back(axis);
  }
  return normal;
}

Shape broadcast(std::string_view operation, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (int i = 0; i < shorter.size(); ++i) {
    std::int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != 1 && shorter[i] != extent)
      fail<ValueError>("{}: shapes {} and {} do not broadcast", operation, a, b);
  }
  return result;
}

Array as_dtype(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const graph::Lock lock;
  return cast(x, result_layout(x.view().layout, dtype));
}

Array bits_of(const Array& x) {
  return is_floating(x.dtype()) ? twinfold::apply(Operation::reinterpret, std::array<Operand, 1>{x}) : x;
}

}  // namespace twinfold::api
