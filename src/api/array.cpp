// The handle itself, and reading its elements on the host.
#include "twinfold/array.hpp"

#include "api/arrays.hpp"
#include "api/transfer.hpp"
#include "twinfold/creation.hpp"
#include "twinfold/manipulation.hpp"

namespace twinfold {

Array::Array(const Array& other) noexcept : view_(other.view_) {
  if (view_ != nullptr) view_->references.fetch_add(1, std::memory_order_relaxed);
}

void Array::release(graph::View* view) noexcept {
  // The only handle needs no atomic write, and most are the only one.
  if (view->references.load(std::memory_order_acquire) != 1 &&
      view->references.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  const graph::Lock lock;
  delete view;
}

void Array::refuse_nothing() {
  fail<ValueError>("this Array refers to nothing: it was never assigned, or was moved from");
}

const Shape& Array::shape() const { return view().layout->shape; }
const Dims& Array::strides() const { return view().layout->strides; }
std::int64_t Array::size() const { return view().layout->size; }
DType Array::dtype() const { return view().layout->dtype; }
Device Array::device() const { return view().device; }
MemoryKind Array::memory() const { return view().storage->memory; }
bool Array::is_host_accessible() const { return device().is_cpu() || view().storage->is_shared_with_host(); }
bool Array::is_read_only() const { return view().is_read_only; }
bool Array::is_byte_swapped() const { return view().layout->byte_swapped; }
bool Array::is_scalar() const { return view().is_scalar; }

Array Array::to_device(Device device) const { return asarray(*this, {.device = device}); }

Scalar Array::scalar() const {
  if (size() != 1) fail<ValueError>("item: an array of shape {} is not a single element", shape());
  std::uint64_t bits = 0;
  copy_to_host(&bits, dtype());
  return Scalar::from_bits(dtype(), bits);
}

void Array::copy_to_host(void* destination, DType dtype) const {
  api::read_bytes(ascontiguousarray(api::as_dtype(*this, dtype)), static_cast<std::byte*>(destination));
}

}  // namespace twinfold
