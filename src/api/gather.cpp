#include "api/gather.hpp"

#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "core/bits.hpp"
#include "eval/placement.hpp"
#include "kernel/scatter.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {

Array fetch(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift,
            const Array& detour) {
  const Device device = x.device() == detour.device()
                            ? x.device()
                            : engine::common_device("index", x.device(), detour.device());
  check_shape("index", shape, x.dtype());
  const graph::Lock lock;
  std::array inputs{view_of(x, shape, strides, shift).view().input(), detour.view().input()};
  return compute({graph::Form::fetch, device, graph::share(dense_layout(x.dtype(), shape)), inputs});
}

Array fetch(const Array& x, const Array& positions) {
  const Array source = aligned(x);
  return fetch(source, positions.shape(), Dims::filled(positions.ndim(), 0), 0,
               as_dtype(positions, int64) * source.strides()[0]);
}

void scatter(const Array& target, const Array& offsets, const Array& values, bool are_distinct) {
  if (values.size() == 0) return;
  const Device device = target.device();
  Array within = zeros({}, {int64, device});
  for (int axis = 0; axis < target.ndim(); ++axis)
    within =
        within + positions_along(axis, target.ndim(), target.shape()[axis], device) * target.strides()[axis];
  // The copies are dense, and cannot overlap the target.
  const auto fresh = [&](const Array& x, DType dtype, bool is_swapped) {
    Array bytes = empty(x.shape(), {dtype, device});
    const graph::Lock lock;
    graph::View& own = bytes.view();
    Array(new graph::View(own.storage, graph::share({dtype, x.shape(), bytes.strides(), is_swapped})))
        .assign(x);
    return bytes;
  };
  const Array rows = fresh(offsets, int64, false), columns = fresh(within, int64, false),
              elements = fresh(values, target.dtype(), target.is_byte_swapped());
  eval(rows, columns, elements);

  const kernel::Scatter description{target.dtype() == bool_ ? uint8 : unsigned_like(target.dtype()),
                                    !device.is_cpu()};
  const std::int64_t groups =
      ceil_div(description.is_gpu ? values.size() : rows.size(), kernel::Scatter::group_share);
  Direct direct(device);
  direct.launch("scatter", description, {groups, are_distinct && values.size() > 1 << 15},
                kernel::ScatterArguments{rows.size(), columns.size(), direct.write(target), direct.read(rows),
                                         direct.read(columns), direct.read(elements)});
}

Array positions_along(int axis, int rank, std::int64_t count, Device device) {
  Shape shape = Shape::filled(rank, 1);
  shape[axis] = count;
  return reshape(arange(count, {.device = device}), shape);
}

Array aligned(const Array& x) {
  const auto is_whole = [&](std::int64_t stride) { return stride % itemsize(x.dtype()) == 0; };
  return std::ranges::all_of(x.strides(), is_whole) ? x : copy(x);
}

}  // namespace twinfold::api
