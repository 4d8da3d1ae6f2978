#include "api/direct.hpp"

#include "api/gather.hpp"
#include "eval/jobs.hpp"
#include "eval/settle.hpp"
#include "eval/sharing.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::api {

Array native(const Array& x, Device device) {
  const Array near = x.to_device(device);
  return near.is_byte_swapped() ? copy(near) : aligned(near);
}

Array steady(const Array& x, DType dtype) {
  const graph::Lock lock;
  return plain(x.view().storage->is_volatile() || x.dtype() != dtype ? astype(x, dtype) : x, x.device());
}

std::byte* Direct::read(const Array& x) {
  const graph::View& view = x.view();
  graph::Storage& storage = *view.storage;
  touches_outside_memory_ = touches_outside_memory_ || storage.is_exposed();
  if (storage.is_exposed()) engine::before_reading(storage);
  engine::evaluate(*storage.current);
  engine::await_jobs(engine::use_of(*storage.current, false));
  return storage.current->buffer.data + view.offset;
}

std::byte* Direct::write(const Array& x) {
  graph::Storage& storage = *x.view().storage;
  touches_outside_memory_ = touches_outside_memory_ || storage.is_exposed();
  engine::begin_export(storage);
  engine::end_export(storage);
  return storage.origin + x.view().offset;
}

void Direct::finish() const {
  if (touches_outside_memory_) engine::hand_over(device_);
}

}  // namespace twinfold::api
