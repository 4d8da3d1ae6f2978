#include "api/gather.hpp"

#include "api/arrays.hpp"
#include "eval/placement.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {

Array fetch(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift,
            const Array& detour) {
  const Device device = engine::common_device("index", x.device(), detour.device());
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

Array positions_along(int axis, int rank, std::int64_t count, Device device) {
  Shape shape = Shape::filled(rank, 1);
  shape[axis] = count;
  return reshape(arange(count, {.device = device}), shape);
}

Array with_plain_bools(const Array& x) {
  const graph::Lock lock;
  return x.dtype() == bool_ && x.view().storage->is_exposed() ? copy(x) : x;
}

bool is_aligned(const Array& x) {
  const auto is_whole = [&](std::int64_t stride) { return stride % itemsize(x.dtype()) == 0; };
  const graph::Lock lock;
  const std::int64_t start = std::bit_cast<std::intptr_t>(x.view().storage->origin) + x.view().offset;
  return std::ranges::all_of(x.strides(), is_whole) && (x.device().is_cpu() || is_whole(start));
}

Array aligned(const Array& x) { return is_aligned(x) ? x : copy(x); }

}  // namespace twinfold::api
