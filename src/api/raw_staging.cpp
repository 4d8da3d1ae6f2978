#include "api/raw_staging.hpp"

#include "api/arrays.hpp"

namespace twinfold {
namespace {

using api::RawPointer;

/// C order, and dense but for the distance between rows.
Dims strides_with_pitch(const Array& x, std::int64_t pitch) {
  Dims strides = x.strides();
  std::int64_t stride = itemsize(x.dtype());
  for (int axis = x.ndim(); axis-- > 0; stride *= x.shape()[axis]) {
    if (axis == x.ndim() - 2) stride = pitch;
    strides[axis] = stride;
  }
  return strides;
}

bool lies_with_pitch(const Array& x, std::int64_t pitch) {
  const Dims strides = strides_with_pitch(x, pitch);
  for (int axis = 0; axis < x.ndim(); ++axis)
    if (x.shape()[axis] > 1 && x.strides()[axis] != strides[axis]) return false;
  return !x.is_byte_swapped();
}

class Stager {
 public:
  Stager(const raw::Function& function, Device device, api::Direct& direct)
      : function_(function), device_(device), direct_(direct) {}

  bool can_pass_own_memory(const RawPointer& pointer) const {
    const Array& x = pointer.given;
    return x.device() == device_ && !may_be_spoiled(pointer) && lies_with_pitch(x, x.pitch()) &&
           address_of(x) % parameter_of(pointer).alignment == 0;
  }

  /// Gives a copy to the pointer and to its twins, even those that could do without.
  void copy(const RawPointer& pointer, std::span<RawPointer> all) const {
    const Array& x = pointer.given;
    const Array copy = api::array_of(
        api::allocate(device_, graph::share({x.dtype(), x.shape(), strides_with_pitch(x, x.pitch())})));
    bool is_read = false;
    for (RawPointer& twin : all) {
      if (!are_twins(pointer, twin)) continue;
      twin.passed = copy;
      twin.is_copied_back = twin.writes;
      is_read = is_read || twin.reads;
    }
    if (is_read) copy.assign(x);
  }

  /// Copying back must not undo what the kernel wrote through another pointer.
  void check_apart(const RawPointer& copied, const RawPointer& other) const {
    const Array &x = copied.given, &y = other.given;
    if (other.writes && x.device() == y.device() && !are_twins(copied, other) &&
        may_overlap(*x.view().layout, *y.view().layout, address_of(y) - address_of(x)))
      fail<ValueError>("{}: the arrays for {} and {} overlap and are both written, so neither can be copied",
                       function_.name, parameter_of(copied).label, parameter_of(other).label);
  }

 private:
  const raw::Parameter& parameter_of(const RawPointer& pointer) const {
    return function_.parameters[pointer.parameter];
  }
  std::intptr_t address_of(const Array& x) const { return reinterpret_cast<std::intptr_t>(direct_.read(x)); }

  /// The kernel could write through it, and the array must not change.
  bool may_be_spoiled(const RawPointer& pointer) const {
    return parameter_of(pointer).passing == raw::Parameter::Passing::pointer && !pointer.writes;
  }

  /// Whether the kernel must find the same memory behind both.
  bool are_twins(const RawPointer& a, const RawPointer& b) const {
    const Array &x = a.given, &y = b.given;
    return &a == &b ||
           (!may_be_spoiled(a) && !may_be_spoiled(b) && x.device() == y.device() &&
            x.view().layout == y.view().layout && x.pitch() == y.pitch() && address_of(x) == address_of(y));
  }

  const raw::Function& function_;
  Device device_;
  api::Direct& direct_;
};

}  // namespace

std::int64_t Array::pitch() const {
  const std::int64_t dense = (ndim() > 0 ? shape().back() : 1) * itemsize(dtype());
  if (memory() != MemoryKind::pitched || ndim() < 2) return dense;
  // A view that must be copied in any case is made dense, so no copy spans more memory than its source.
  const std::int64_t own = strides()[ndim() - 2];
  return own > dense && lies_with_pitch(*this, own) ? own : dense;
}

void api::place(std::span<RawPointer> pointers, const raw::Function& function, Device device,
                Direct& direct) {
  const Stager stager(function, device, direct);
  for (RawPointer& pointer : pointers) {
    if (pointer.passed) continue;
    if (stager.can_pass_own_memory(pointer))
      pointer.passed = pointer.given;
    else
      stager.copy(pointer, pointers);
  }
  for (const RawPointer& pointer : pointers)
    if (pointer.is_copied_back)
      for (const RawPointer& other : pointers) stager.check_apart(pointer, other);
}

}  // namespace twinfold
