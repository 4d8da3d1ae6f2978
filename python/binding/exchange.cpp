// The memory side of DLPack and of the CUDA array interface. `twinfold._exchange` speaks the protocols.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <format>

#include "bind.hpp"
#include "casters.hpp"
#include "gil.hpp"
#include "ndarray.hpp"

namespace twinfold::python {
namespace {

/// How DLPack's DLManagedTensorVersioned starts. nanobind neither checks its version nor sets every flag.
struct VersionedHeader {
  static constexpr std::uint64_t is_copied = 2;

  std::uint32_t major, minor;
  void* manager;
  void (*deleter)(void*);
  std::uint64_t flags;
};

/// Null for anything but an unused capsule of version 1 or later.
VersionedHeader* header_of(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<VersionedHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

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
  throw Unsupported(std::format("Twinfold has no dtype for DLPack's type code {} with {} bits{}", type.code,
                                type.bits,
                                type.lanes == 1 ? "" : std::format(" in each of {} lanes", type.lanes)));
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

/// A producer that knows of version 1 and still gives version 0, as JAX does, has not allowed writes.
Array view_of_capsule(nb::handle capsule, Device device, bool knows_versions) {
  // Its layout may be any other. The capsule still owns it, and calls its deleter.
  if (const VersionedHeader* header = header_of(capsule); header != nullptr && header->major != 1)
    throw nb::buffer_error(
        std::format("from_dlpack: the tensor is of DLPack {}, and Twinfold reads up to 1", header->major)
            .c_str());
  if (!knows_versions || header_of(capsule) != nullptr)
    if (auto array = try_view<nb::ndarray<>>(capsule, device)) return *array;
  if (auto array = try_view<nb::ndarray<nb::ro>>(capsule, device)) return *array;
  throw ValueError("from_dlpack: the producer gave no unused DLPack capsule of version 0 or 1");
}

/// A capsule over the array's memory. A scalar is read-only unless it `is_copy`, made for the consumer.
nb::object to_capsule(const Array& array, std::pair<int, int> device, bool is_versioned, bool is_copy) {
  const bool is_read_only = array.is_read_only() || (array.is_scalar() && !is_copy);
  if (is_read_only && !is_versioned)
    throw nb::buffer_error("__dlpack__: before version 1, DLPack cannot say that an array is read-only");
  if (array.is_byte_swapped())
    throw nb::buffer_error("DLPack cannot describe the other byte order; pass copy=True");
  const std::vector<std::size_t> shape(std::from_range, array.shape());
  const nb::object holder = make_export(array);
  Dims strides = array.strides();
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (strides[axis] % itemsize(array.dtype()) != 0 && shape[axis] > 1 && array.size() > 0)
      throw nb::buffer_error("DLPack cannot describe strides that are not whole elements; pass copy=True");
    strides[axis] /= itemsize(array.dtype());
  }
  void* const data = array.size() > 0 ? export_of(holder).data() : nullptr;
  const auto make = [&]<class... Access>() {
    return nb::cast(nb::ndarray<nb::array_api, Access...>(data, shape.size(), shape.data(), holder,
                                                          strides.begin(), to_dlpack(array.dtype()),
                                                          device.first, device.second));
  };
  const nb::object tensor = is_read_only ? make.operator()<nb::ro>() : make.operator()<>();
  nb::object capsule =
      tensor.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(is_versioned ? 1 : 0, 0));
  if (is_copy && is_versioned) header_of(capsule)->flags |= VersionedHeader::is_copied;
  return capsule;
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
  module.def("to_capsule", to_capsule);
  module.def("view_of_address", view_of_address, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg());
  module.def("gpu_of", detail::gpu_of);
  module.def("stream_scope", [](std::uintptr_t stream, Device device) {
    return nb::capsule(new StreamScope(reinterpret_cast<void*>(stream), device),
                       [](void* scope) noexcept { delete static_cast<StreamScope*>(scope); });
  });
  module.def("standing_address", standing_address);
}

}  // namespace twinfold::python
