#include "api/transfer.hpp"

#include "api/arrays.hpp"
#include "api/direct.hpp"
#include "runtime/backend.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/memory.hpp"

namespace twinfold::api {
namespace {

/// Where an array's first element is, once it has been evaluated. The memory lasts as long as the array.
std::byte* stored_address(const Array& x) { return Direct(x.device()).read(x); }

std::size_t byte_count(const Array& x) { return static_cast<std::size_t>(x.size() * itemsize(x.dtype())); }

}  // namespace

bool is_streamed(const Array& x, Device device) {
  constexpr std::size_t least_bytes = 4 << 20;
  return x.device().is_cpu() != device.is_cpu() && byte_count(x) >= least_bytes;
}

void read_bytes(const Array& dense, std::byte* destination) {
  if (is_streamed(dense, cpu)) {
    view(destination, dense.dtype(), dense.shape(), {.byte_strides = dense.strides()}).assign(dense);
    return;
  }
  const Array native = dense.is_byte_swapped() ? copy(dense) : dense;
  if (native.size() != 0)
    runtime::backend(native.device()).download(destination, stored_address(native), byte_count(native));
}

Array transfer(const Array& x, Device device) {
  if (!x.device().is_cpu() && !device.is_cpu()) return transfer(transfer(x, cpu), device);
  if (is_streamed(x, device)) {
    const graph::Lock lock;
    std::array inputs{x.view().input()};
    return compute({graph::Form::cast, device, result_layout(x.view().layout, x.dtype()), inputs});
  }
  const Array dense = x.view().layout->is_result_layout ? x : copy(x);
  const auto make_result = [&] {
    const graph::Lock lock;
    return array_of(allocate(device, dense.view().layout), x.is_scalar());
  };
  const Array result = make_result();
  if (device.is_cpu()) {
    read_bytes(dense, stored_address(result));
  } else if (x.size() != 0) {
    runtime::backend(device).upload(stored_address(result), stored_address(dense), byte_count(dense));
  }
  return result;
}

}  // namespace twinfold::api
