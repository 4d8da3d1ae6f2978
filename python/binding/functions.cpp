// Creation, views and reductions.
#include "bind.hpp"
#include "define.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::python {
namespace {

constexpr std::array<std::string_view, 4> memory_names{"ordinary", "pitched", "managed", "pinned"};

MemoryKind to_memory(const std::string& name) {
  const auto* found = std::ranges::find(memory_names, name);
  if (found == memory_names.end())
    throw ValueError("memory must be 'ordinary', 'pitched', 'managed' or 'pinned', not '" + name + "'");
  return static_cast<MemoryKind>(found - memory_names.begin());
}

template <Array (*create)(const Shape&, const AllocationOptions&)>
Array allocated(const Shape& shape, MaybeDType dtype, MaybeDevice device, const std::string& memory) {
  return create(shape, {dtype, device, to_memory(memory)});
}

template <Array (*create)(const Array&, const CreationOptions&)>
Array created_like(const Array& x, MaybeDType dtype, MaybeDevice device) {
  return create(x, {dtype, device});
}

std::optional<Operand> to_bound(nb::handle bound, Array& wrapped) {
  return bound.is_none() ? std::nullopt : std::optional(to_operand(bound, wrapped));
}

void bind_creation(nb::module_& module) {
  define(module, "empty", allocated<empty>);
  define(module, "zeros", allocated<zeros>);
  define(module, "ones", allocated<ones>);
  define(
      module, "full",
      +[](const Shape& shape, Scalar value, MaybeDType dtype, MaybeDevice device, const std::string& memory) {
        return full(shape, value, {dtype, device, to_memory(memory)});
      });
  define(
      module, "memory_of",
      +[](const Array& x) { return std::string(memory_names[static_cast<std::size_t>(x.memory())]); });
  define(module, "empty_like", created_like<empty_like>);
  define(module, "zeros_like", created_like<zeros_like>);
  define(module, "ones_like", created_like<ones_like>);
  define(
      module, "full_like", +[](const Array& x, Scalar value, MaybeDType dtype, MaybeDevice device) {
        return full_like(x, value, {dtype, device});
      });
  define(
      module, "arange", +[](Scalar start, Scalar stop, Scalar step, MaybeDType dtype, MaybeDevice device) {
        return arange(start, stop, step, {dtype, device});
      });
  define(
      module, "linspace",
      +[](Scalar start, Scalar stop, std::int64_t count, MaybeDType dtype, MaybeDevice device,
          bool endpoint) { return linspace(start, stop, count, {dtype, device, endpoint}); });
  define(
      module, "eye",
      +[](std::int64_t rows, std::int64_t columns, std::int64_t diagonal, MaybeDType dtype,
          MaybeDevice device) { return eye(rows, columns, diagonal, {dtype, device}); });
  define(
      module, "asarray", +[](const Array& x, MaybeDType dtype, MaybeDevice device, std::optional<bool> copy) {
        return asarray(x, {dtype, device, copy});
      });
  define(module, "to_device", +[](const Array& x, Device device) { return x.to_device(device); });
  define(module, "astype", astype);
  define(module, "copy", copy);
  define(
      module, "clip", +[](const Array& x, nb::handle low, nb::handle high) {
        std::array<Array, 2> wrapped;
        return clip(x, to_bound(low, wrapped[0]), to_bound(high, wrapped[1]));
      });
}

void bind_manipulation(nb::module_& module) {
  define(module, "reshape", reshape);
  define(module, "permute_dims", permute_dims);
  define(module, "moveaxis", moveaxis);
  define(module, "expand_dims", expand_dims);
  define(module, "squeeze", squeeze);
  define(module, "flip", flip);
  define(module, "broadcast_to", broadcast_to);
  define(module, "broadcast_shapes", broadcast_shapes);
  define(
      module, "broadcast_arrays",
      +[](nb::handle arrays) { return to_tuple(broadcast_arrays(to_arrays(arrays))); });
  define(module, "ascontiguousarray", ascontiguousarray);
}

template <Array (*reduce)(const Array&, const ReductionOptions&)>
Array reduced(const Array& x, const OptionalDims& axis, bool keepdims, MaybeDType dtype) {
  return reduce(x, {axis, keepdims, dtype});
}

template <Array (*reduce)(const Array&, const ReductionOptions&, double)>
Array reduced_with(const Array& x, const OptionalDims& axis, bool keepdims, double parameter) {
  return reduce(x, {axis, keepdims}, parameter);
}

template <Array (*scan)(const Array&, const ScanOptions&)>
Array scanned(const Array& x, std::optional<std::int64_t> axis, MaybeDType dtype, bool include_initial) {
  return scan(x, {axis, dtype, include_initial});
}

void bind_reductions(nb::module_& module) {
  define(module, "sum", reduced<sum>);
  define(module, "prod", reduced<prod>);
  define(module, "min", reduced<min>);
  define(module, "max", reduced<max>);
  define(module, "argmin", reduced<argmin>);
  define(module, "argmax", reduced<argmax>);
  define(module, "any", reduced<any>);
  define(module, "all", reduced<all>);
  define(module, "count_nonzero", reduced<count_nonzero>);
  define(module, "mean", reduced<mean>);
  define(module, "var", reduced_with<var>);
  define(module, "std", reduced_with<stddev>);
  define(module, "vector_norm", reduced_with<vector_norm>);
  define(module, "cumulative_sum", scanned<cumulative_sum>);
  define(module, "cumulative_prod", scanned<cumulative_prod>);
  define(module, "cumulative_min", scanned<cumulative_min>);
  define(module, "cumulative_max", scanned<cumulative_max>);
  define(module, "matmul", matmul);
  define(module, "vecdot", vecdot);
  define(
      module, "tensordot", +[](const Array& a, const Array& b, const Dims& a_axes, const Dims& b_axes) {
        return tensordot(a, b, a_axes, b_axes);
      });
  define(
      module, "tensordot_count",
      +[](const Array& a, const Array& b, int count) { return tensordot(a, b, count); });
}

}  // namespace

void bind_functions(nb::module_& module) {
  bind_creation(module);
  bind_manipulation(module);
  bind_reductions(module);
}

}  // namespace twinfold::python
