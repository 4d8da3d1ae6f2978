#include "twinfold/memory.hpp"

#include "api/arrays.hpp"
#include "eval/sharing.hpp"
#include "runtime/backend.hpp"

namespace twinfold {
namespace {

void check_strides(const Layout& layout) {
  if (layout.strides.size() != layout.rank())
    fail<ValueError>("view: strides {} do not match shape {}", layout.strides, layout.shape);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        reach > max_array_bytes || reach < -max_array_bytes)
      fail<ValueError>("view: shape {} with strides {} spans too much memory", layout.shape, layout.strides);
  }
}

}  // namespace

Array view(void* first, DType dtype, const Shape& shape, ViewOptions options) {
  check_shape("view", shape, dtype);
  Layout layout =
      options.byte_strides ? Layout{dtype, shape, *options.byte_strides} : dense_layout(dtype, shape);
  layout.byte_swapped = options.byte_swapped && itemsize(dtype) > 1;
  check_strides(layout);
  if (first == nullptr && element_count(shape) != 0)
    fail<ValueError>("view: the pointer is null, but the shape is {}", shape);
  if (!options.device.is_cpu()) runtime::backend(options.device);

  const graph::Lock lock;
  auto* data = static_cast<std::byte*>(first);
  graph::Ref storage(new graph::Storage(
      graph::make_stored(options.device, graph::share(layout), {data, {}, std::move(options.owner)})));
  storage->exposures = 1;
  storage->origin = data;
  Array result = api::array_of(std::move(storage));
  result.view().is_read_only = options.read_only;
  return result;
}

Export::Export(Array array) : array_(std::move(array)) {
  const graph::View& view = array_.view();
  const graph::Lock lock;
  engine::begin_export(*view.storage);
  data_ = view.storage->origin + view.offset;
  try {
    engine::hand_over(view.device);
  } catch (...) {
    engine::end_export(*view.storage);
    throw;
  }
}

Export::~Export() {
  // The other party's kernels may still be using the memory.
  try {
    if (!array_.device().is_cpu()) runtime::backend(array_.device()).take_over();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next use reports it
  }
  const graph::Lock lock;
  engine::end_export(*array_.view().storage);
}

void detail::check_host_access(const Array& array, DType dtype, bool writes) {
  if (!array.is_host_accessible())
    fail<ValueError>("HostAccess: the array is on {}; copy it with to_device, or use managed memory",
                     array.device());
  if (array.dtype() != dtype || array.is_byte_swapped())
    fail<TypeError>("HostAccess: the array holds {}{}, not {}",
                    array.is_byte_swapped() ? "byte-swapped " : "", array.dtype(), dtype);
  if (writes) api::check_writable("HostAccess", array.view());
}

StreamScope::StreamScope(void* stream, Device device)
    : outer_stream_(runtime::caller_stream().handle), outer_device_(runtime::caller_stream().device) {
  if (device.is_cpu()) fail<ValueError>("StreamScope: the CPU has no streams");
  runtime::backend(device);
  runtime::caller_stream() = {device, stream};
}

StreamScope::~StreamScope() {
  // What the caller has queued on exported memory comes before Twinfold's later work on other streams.
  try {
    runtime::backend(runtime::caller_stream().device).hand_over();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next use reports it
  }
  runtime::caller_stream() = {outer_device_, outer_stream_};
}

}  // namespace twinfold
