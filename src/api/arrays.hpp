// What the public functions share: making arrays from the graph's parts, and checking arguments.
#pragma once

#include "core/fail.hpp"
#include "eval/record.hpp"
#include "graph/lock.hpp"
#include "twinfold/array.hpp"
#include "twinfold/fuse.hpp"

namespace twinfold::api {

// These need the lock.

/// The whole of a storage.
Array array_of(graph::Ref<graph::Storage> storage, bool is_scalar = false);
/// New memory, with unspecified elements.
graph::Ref<graph::Storage> allocate(Device device, graph::LayoutRef layout);
/// The result of a recipe, which unlike `engine::record` may be empty.
Array compute(engine::Recipe&& recipe, bool is_scalar = false);
/// Another view of an array's storage. `shift` is in bytes from its first element.
Array view_of(const Array& x, const Shape& shape, const Dims& strides, std::int64_t shift = 0);

graph::Input input_of(const Scalar& number);
/// The layout of an element-wise result of one operand.
graph::LayoutRef result_layout(const graph::LayoutRef& operand, DType dtype);

/// That of a copy. NumPy orders its axes by their strides alone, which puts a broadcast axis innermost.
graph::LayoutRef copy_layout(const graph::LayoutRef& source, DType dtype);
/// The elements converted to a layout's dtype.
Array cast(const Array& x, graph::LayoutRef layout);
/// A new result as it is, or a copy if its elements do not lie as that dense layout has them.
Array laid_out(const Array& result, const Layout& layout);

// These do not.

/// An error unless an array can be written to.
void check_writable(std::string_view operation, const graph::View& view);

/// Whether its elements are in memory, and not still a formula.
bool is_stored(const Array& x);
/// Or they will be once some writes are done.
bool is_stored_or_written(const Array& x);

/// An axis counted from 0, given one that may count from the end.
int normalize_axis(std::string_view operation, std::int64_t axis, int rank);
/// The same for several, none of them repeated.
Dims normalize_axes(std::string_view operation, const Dims& axes, int rank);

/// Like `broadcast_shapes`, but an error names `operation`.
Shape broadcast(std::string_view operation, const Shape& a, const Shape& b);
inline bool broadcasts_to(std::string_view operation, const Shape& from, const Shape& to) {
  return from == to || broadcast(operation, from, to) == to;
}

/// `x` if it has that dtype, else converted as an operand is.
Array as_dtype(const Array& x, DType dtype);
/// A float's bits as an unsigned integer. Anything else stays as it is.
Array bits_of(const Array& x);

/// The result of `compose`, a function of several steps, made as if it were one: nothing in between is stored
/// because an argument is in outside memory, and no other thread writes to the arguments meanwhile.
template <class Compose>
Array as_one_operation(std::span<const Operand> arguments, const Compose& compose) {
  const graph::Lock lock;
  FusedCall call;
  for (const Operand& argument : arguments)
    if (argument.array() != nullptr) call.borrow(*argument.array());
  Array result = compose();
  call.finish({});
  return result;
}

template <class Compose>
Array as_one_operation(std::initializer_list<Operand> arguments, const Compose& compose) {
  return as_one_operation(std::span(arguments.begin(), arguments.size()), compose);
}

}  // namespace twinfold::api
