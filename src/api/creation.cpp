#include "twinfold/creation.hpp"

#include <cmath>

#include "api/arrays.hpp"
#include "api/transfer.hpp"
#include "core/bits.hpp"
#include "core/float_mode.hpp"
#include "runtime/backend.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/memory.hpp"

namespace twinfold {
namespace {

/// A GPU that is not there is an error at this line, not when the array is first evaluated.
Device usable(std::optional<Device> named) {
  const Device device = named ? *named : default_device();
  runtime::backend(device);
  return device;
}

graph::LayoutRef checked_layout(std::string_view operation, const Shape& shape, DType dtype) {
  check_shape(operation, shape, dtype);
  return graph::share(dense_layout(dtype, shape));
}

graph::LayoutRef pitched(const Layout& dense) {
  constexpr std::int64_t row_alignment = 512;
  if (dense.rank() < 2) return graph::share(dense);
  Shape padded = dense.shape;
  const std::int64_t step = row_alignment / itemsize(dense.dtype);
  padded[padded.size() - 1] = round_up(padded.back(), step);
  return graph::share({dense.dtype, dense.shape, checked_layout("empty", padded, dense.dtype)->strides});
}

Array fill(graph::LayoutRef layout, Scalar value, std::optional<Device> device) {
  std::array inputs{api::input_of(value.cast(layout->dtype))};
  return api::compute({graph::Form::cast, usable(device), std::move(layout), inputs});
}

Array filled(std::string_view operation, const Shape& shape, Scalar value, const AllocationOptions& options) {
  const DType dtype = options.dtype.value_or(value.dtype());
  if (options.memory != MemoryKind::ordinary) {
    Array result = empty(shape, {dtype, options.device, options.memory});
    result.assign(value);
    return result;
  }
  const graph::Lock lock;
  return fill(checked_layout(operation, shape, dtype), value, options.device);
}

/// The int64 vector 0, 1, 2, ...
Array positions(std::string_view operation, std::int64_t count, std::optional<Device> device) {
  const graph::Lock lock;
  return api::compute({graph::Form::positions, usable(device), checked_layout(operation, count, int64), {}});
}

std::int64_t arange_length(Scalar start, Scalar stop, Scalar step) {
  if (step.as<double>() == 0) fail<ValueError>("arange: the step cannot be zero");
  double length = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (!is_floating(start.dtype()) && !is_floating(stop.dtype()) && !is_floating(step.dtype())) {
    const auto wide = [](Scalar x) -> __int128 {
      return x.dtype() == uint64 ? __int128{x.bits()} : x.as<std::int64_t>();
    };
    const __int128 distance = wide(stop) - wide(start), by = wide(step);
    const __int128 exact = (distance + by - (by > 0 ? 1 : -1)) / by;
    if (exact <= max_array_bytes) return static_cast<std::int64_t>(std::max<__int128>(exact, 0));
    length = static_cast<double>(exact);
  }
  if (!(length <= static_cast<double>(max_array_bytes)))
    fail<ValueError>("arange: cannot count from {} to {} by {}", to_string(start), to_string(stop),
                     to_string(step));
  return static_cast<std::int64_t>(std::max(length, 0.0));
}

}  // namespace

Array empty(const Shape& shape, const AllocationOptions& options) {
  const Device device = usable(options.device);
  const MemoryKind kind = device.is_cpu() ? MemoryKind::ordinary : options.memory;
  const graph::Lock lock;
  graph::LayoutRef layout = checked_layout("empty", shape, options.dtype.value_or(float64));
  graph::Ref<graph::Storage> storage;
  if (kind == MemoryKind::ordinary || kind == MemoryKind::pitched) {
    storage = api::allocate(device, kind == MemoryKind::pitched ? pitched(*layout) : std::move(layout));
  } else {
    const auto memory =
        runtime::backend(device).allocate_shared(kind, std::max<std::size_t>(layout->extent.bytes(), 1));
    storage = graph::Ref(
        new graph::Storage(graph::make_stored(device, std::move(layout), {memory.get(), {}, memory})));
  }
  storage->memory = kind;
  return api::array_of(std::move(storage));
}

Array zeros(const Shape& shape, const AllocationOptions& options) {
  return filled("zeros", shape, 0.0, options);
}
Array ones(const Shape& shape, const AllocationOptions& options) {
  return filled("ones", shape, 1.0, options);
}

Array full(const Shape& shape, Scalar value, const AllocationOptions& options) {
  return filled("full", shape, value, options);
}

Array empty_like(const Array& x, const CreationOptions& options) {
  const graph::Lock lock;
  return api::array_of(api::allocate(options.device.value_or(x.device()),
                                     api::copy_layout(x.view().layout, options.dtype.value_or(x.dtype()))));
}

Array zeros_like(const Array& x, const CreationOptions& options) { return full_like(x, 0, options); }
Array ones_like(const Array& x, const CreationOptions& options) { return full_like(x, 1, options); }

Array full_like(const Array& x, Scalar value, const CreationOptions& options) {
  const graph::Lock lock;
  return fill(api::copy_layout(x.view().layout, options.dtype.value_or(x.dtype())), value,
              options.device.value_or(x.device()));
}

Array arange(Scalar start, Scalar stop, Scalar step, const CreationOptions& options) {
  const DefaultFloatMode mode;
  const bool is_real = is_floating(start.dtype()) || is_floating(stop.dtype()) || is_floating(step.dtype());
  const DType dtype = options.dtype.value_or(is_real ? float64 : int64);
  if (dtype == bool_) fail<TypeError>("arange: not defined for bool");
  const Array index = positions("arange", arange_length(start, stop, step), options.device);
  // As NumPy does: the first two elements in the dtype, and the rest from their difference.
  const Scalar first = start.cast(dtype);
  if (!is_floating(dtype)) {
    const Scalar second =
        is_real ? Scalar(start.as<double>() + step.as<double>()).cast(dtype)
                : Scalar::from_bits(dtype, start.as<std::uint64_t>() + step.as<std::uint64_t>());
    if (first.bits() == 0 && second.bits() == 1) return api::as_dtype(index, dtype);
    return first + api::as_dtype(index, dtype) * Scalar::from_bits(dtype, second.bits() - first.bits());
  }
  const DType wide = promote_types(dtype, float32);
  const Scalar second = Scalar(start.as<double>() + step.as<double>()).cast(dtype);
  const Array values = first.cast(wide) + astype(index, wide) * (second.as<double>() - first.as<double>());
  if (first.bits() == 0) return api::as_dtype(values, dtype);
  return where(index == 0, first, where(index == 1, second, api::as_dtype(values, dtype)));
}

Array linspace(Scalar start, Scalar stop, std::int64_t count, const LinspaceOptions& options) {
  const DefaultFloatMode mode;
  const Array index = positions("linspace", count, options.device);
  // As NumPy does, it computes in the dtype of the ends.
  const DType real = result_type(std::array<Operand, 3>{start, stop, 0.0});
  const auto rounded = [&](Scalar x) { return x.cast(real).as<double>(); };
  const double first = rounded(start), last = rounded(stop), distance = rounded(last - first),
               intervals = rounded(std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1)),
               step = rounded(distance / intervals);
  const Array steps = api::as_dtype(index, real);
  Array values = (step != 0 ? steps * step : steps / intervals * distance) + first;
  if (options.endpoint && count > 1) values = where(index == count - 1, last, values);
  const DType dtype = options.dtype.value_or(real);
  return api::as_dtype(is_integer(dtype) ? floor(values) : values, dtype);
}

Array eye(std::int64_t rows, std::int64_t columns, std::int64_t diagonal, const CreationOptions& options) {
  const Array row = positions("eye", rows, options.device),
              column = positions("eye", columns, options.device);
  return api::as_dtype(column - row[{ellipsis, newaxis}] == diagonal, options.dtype.value_or(float64));
}

Array asarray(const Array& x, const ConversionOptions& options) {
  const DType dtype = options.dtype.value_or(x.dtype());
  const Device device = options.device.value_or(x.device());
  const bool differs = dtype != x.dtype() || device != x.device();
  if (differs && options.copy == false)
    fail<ValueError>("asarray: a {} array on {} cannot become {} on {} without a copy", x.dtype(), x.device(),
                     dtype, device);
  if (device == x.device()) return differs || options.copy == true ? astype(x, dtype) : x;
  // The narrower form crosses the link.
  return itemsize(dtype) < itemsize(x.dtype()) ? api::transfer(astype(x, dtype), device)
                                               : api::as_dtype(api::transfer(x, device), dtype);
}

Array asarray(const void* elements, DType dtype, const Shape& shape, const CreationOptions& options) {
  return asarray(view(const_cast<void*>(elements), dtype, shape),
                 {.dtype = options.dtype, .device = usable(options.device), .copy = true});
}

}  // namespace twinfold
