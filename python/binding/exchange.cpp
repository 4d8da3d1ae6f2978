// The memory side of DLPack and of the CUDA array interface. `twinfold._exchange` speaks the protocols.
#include <nanobind/ndarray.h>

#include "bind.hpp"
#include "casters.hpp"
#include "gil.hpp"
#include "ndarray.hpp"

namespace twinfold::python {
namespace {

nb::dlpack::dtype to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = is_floating(dtype)   ? Code::Float
                    : is_signed(dtype)   ? Code::Int
                    : is_unsigned(dtype) ? Code::UInt
                                         : Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

DType dtype_from_dlpack(nb::dlpack::dtype type) {
  for (const DTypeInfo& info : dtypes)
    if (to_dlpack(info.dtype) == type) return info.dtype;
  throw Unsupported("Twinfold has no dtype for DLPack's type code " + std::to_string(type.code) + " with " +
                    std::to_string(type.bits) + " bits");
}

/// Consumes the capsule. Nothing if the tensor is read-only and `Tensor` is not.
template <class Tensor>
std::optional<Array> try_view(nb::handle capsule, Device device) {
  Tensor tensor;
  if (!nb::try_cast(capsule, tensor, false)) return {};
  const DType dtype = dtype_from_dlpack(tensor.dtype());
  const Shape shape(std::span(tensor.shape_ptr(), tensor.ndim()));
  Dims strides(std::span(tensor.stride_ptr(), tensor.ndim()));
  for (std::int64_t& stride : strides) stride *= itemsize(dtype);
  return view(const_cast<void*>(tensor.data()), dtype, shape,
              {.byte_strides = strides,
               .device = device,
               .read_only = Tensor::ReadOnly,
               .owner = std::make_shared<Tensor>(tensor)});
}

Array view_of_capsule(nb::handle capsule, Device device) {
  if (auto array = try_view<nb::ndarray<>>(capsule, device)) return *array;
  if (auto array = try_view<nb::ndarray<nb::ro>>(capsule, device)) return *array;
  throw ValueError("from_dlpack: the producer gave no unused DLPack capsule of version 0 or 1");
}

/// An object whose `__dlpack__` makes capsules over the array's memory.
nb::object export_tensor(const Array& array, int device_type, int device_id) {
  if (array.is_byte_swapped())
    throw nb::buffer_error("DLPack cannot describe the other byte order; pass copy=True");
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const nb::object holder = make_export(array);
  Dims strides = array.strides();
  for (std::int64_t& stride : strides) {
    if (stride % itemsize(array.dtype()) != 0)
      throw nb::buffer_error("DLPack cannot describe strides that are not whole elements; pass copy=True");
    stride /= itemsize(array.dtype());
  }
  const auto make = [&]<class... Access>() {
    return nb::cast(nb::ndarray<nb::array_api, Access...>(export_of(holder).data(), shape.size(),
                                                          shape.data(), holder, strides.begin(),
                                                          to_dlpack(array.dtype()), device_type, device_id));
  };
  return array.is_read_only() ? make.operator()<nb::ro>() : make.operator()<>();
}

Array view_of_address(std::uintptr_t address, DType dtype, const Shape& shape,
                      const std::optional<Dims>& strides, Device device, bool read_only, nb::handle owner) {
  return view(
      reinterpret_cast<void*>(address), dtype, shape,  // NOLINT(performance-no-int-to-ptr)
      {.byte_strides = strides, .device = device, .read_only = read_only, .owner = keep_alive(owner)});
}

/// The address of the first element, valid for as long as the object `x` lives.
std::uintptr_t standing_address(nb::handle x) {
  if (!is_array(x)) throw TypeError("standing_address: not an Array");
  // A new export each time, because making one is what waits for the work recorded since the last.
  nb::object holder = make_export(array_of(x));
  const void* const data = export_of(holder).data();
  Py_XSETREF(reinterpret_cast<ArrayObject*>(x.ptr())->standing_export, holder.release().ptr());
  return reinterpret_cast<std::uintptr_t>(data);
}

}  // namespace

void bind_exchange(nb::module_& module) {
  module.def("view_of_capsule", view_of_capsule);
  module.def("export_tensor", export_tensor);
  module.def("view_of_address", view_of_address, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg());
  module.def("stream_scope", [](std::uintptr_t stream, Device device) {
    return nb::capsule(new StreamScope(reinterpret_cast<void*>(stream), device),
                       [](void* scope) noexcept { delete static_cast<StreamScope*>(scope); });
  });
  module.def("standing_address", standing_address);
}

}  // namespace twinfold::python
