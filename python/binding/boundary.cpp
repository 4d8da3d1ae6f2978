#include "boundary.hpp"

#include "array_object.hpp"
#include "ndarray.hpp"

namespace twinfold::python {
namespace {

bool is_mutable_container(nb::handle object) {
  return PyList_Check(object.ptr()) || PyDict_Check(object.ptr());
}

/// Of the subclasses of tuple, only named tuples say how to make another.
bool is_container(nb::handle object) {
  return is_mutable_container(object) || PyTuple_CheckExact(object.ptr()) ||
         (PyTuple_Check(object.ptr()) && nb::hasattr(object, "_make"));
}

bool is_plain_value(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_Check(object.ptr()) || PyUnicode_Check(object.ptr()) ||
         object.is_none();
}

/// A snapshot, so that no other code can change it under a loop. A subclass of dict has its own order.
nb::tuple values_of(nb::handle container) {
  return nb::tuple(PyDict_Check(container.ptr()) ? checked(PyMapping_Values(container.ptr())) : container);
}

/// The values, after the keys if there are any.
nb::tuple contents_of(nb::handle container) {
  if (!PyDict_Check(container.ptr())) return values_of(container);
  return nb::tuple(nb::tuple(container) + values_of(container));
}

nb::object attributes_of(nb::handle container) {
  return python_function("twinfold._containers", "attributes_of")(container);
}

bool are_identical(nb::handle a, nb::handle b) {
  const auto items = [](nb::handle tuple) {
    return std::span(PySequence_Fast_ITEMS(tuple.ptr()), PyTuple_GET_SIZE(tuple.ptr()));
  };
  return std::ranges::equal(items(a), items(b));
}

/// Turns a container that holds itself into a RecursionError.
struct RecursionGuard {
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" while looking for arrays") != 0) nb::raise_python_error();
  }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

/// `container` if `change` returns each of its values as it is, else a copy with the changed ones.
template <class Change>
nb::object map_values(nb::handle container, const Change& change) {
  const RecursionGuard guard;
  const nb::tuple values = values_of(container);
  nb::object changed = checked(PyTuple_New(static_cast<Py_ssize_t>(values.size())));
  for (std::size_t i = 0; i < values.size(); ++i)
    PyTuple_SET_ITEM(changed.ptr(), i, change(values[i]).release().ptr());
  if (are_identical(values, changed)) return nb::borrow(container);
  if (PyTuple_CheckExact(container.ptr())) return changed;
  if (PyList_CheckExact(container.ptr())) return nb::list(changed);
  return python_function("twinfold._containers", "with_values")(container, changed);
}

}  // namespace

void Counterparts::add(nb::handle outer, nb::handle inner) {
  pairs_.push_back({nb::borrow(outer), nb::borrow(inner)});
  if (pairs_.size() <= searched) return;
  index_[outside].emplace(outer.ptr(), inner.ptr());
  index_[inside].emplace(inner.ptr(), outer.ptr());
}

nb::handle Counterparts::find(nb::handle object, Side side) const {
  for (const auto& pair : std::span(pairs_).first(std::min(pairs_.size(), searched)))
    if (pair[side].is(object)) return pair[side == outside ? inside : outside];
  const auto found = index_[side].find(object.ptr());
  return found != index_[side].end() ? found->second : nullptr;
}

nb::object Boundary::enter(nb::handle argument, nb::handle label) {
  if (is_array(argument)) {
    took_twinfold_ = true;
    call_.borrow(array_of(argument));
    return nb::borrow(argument);
  }
  if (is_plain_value(argument)) return nb::borrow(argument);
  if (const nb::handle inner = counterparts_.inner_of(argument)) return nb::borrow(inner);
  if (is_plain_ndarray(argument)) return enter_ndarray(argument, argument);
  return is_container(argument) ? enter_container(argument, label) : enter_foreign(argument, label);
}

nb::object Boundary::enter_ndarray(nb::handle argument, nb::handle ndarray) {
  took_numpy_ = true;
  nb::object inner = to_python(view_of(ndarray));
  call_.borrow(array_of(inner));
  counterparts_.add(argument, inner);
  return inner;
}

nb::object Boundary::enter_container(nb::handle container, nb::handle label) {
  nb::object inner = map_values(container, [&](nb::handle value) { return enter(value, label); });
  const bool copied = !inner.is(container);
  if (is_mutable_container(container)) {
    const bool is_subclass = !PyList_CheckExact(container.ptr()) && !PyDict_CheckExact(container.ptr());
    mutables_.push_back({nb::borrow(container), inner, copied ? nb::object(contents_of(inner)) : nb::object(),
                         copied && is_subclass ? attributes_of(inner) : nb::object()});
  }
  if (copied || is_mutable_container(container)) counterparts_.add(container, inner);
  return inner;
}

nb::object Boundary::enter_foreign(nb::handle argument, nb::handle label) {
  static const nb::handle holds_elements =
      python_function("twinfold._conversion", "holds_elements").release();
  if (!holds_elements(argument.type()).is(Py_True)) return nb::borrow(argument);
  nb::object shared = fused_.attr("_share")(argument, label);
  if (is_plain_ndarray(shared)) return enter_ndarray(argument, shared);
  if (is_array(shared)) counterparts_.add(argument, enter(shared, label));
  return shared;
}

std::pmr::vector<Array> Boundary::outputs_of(nb::handle result) {
  std::pmr::vector<Array> outputs(&memory_);
  collect(result, outputs);
  if (took_numpy_ && !took_twinfold_)
    for (const Mutable& container : mutables_) collect(container.inner, outputs);
  return outputs;
}

nb::object Boundary::leave(nb::handle result) {
  call_.finish(outputs_of(result));
  write_back();
  return deliver(result);
}

std::function<void()> Boundary::submit(nb::handle result, std::function<void(std::exception_ptr)> on_done) {
  std::function<void()> help = call_.submit(outputs_of(result), std::move(on_done));
  // The caller may use its containers as soon as this returns, so the arrays put in them are waited for.
  try {
    write_back();
  } catch (const std::exception& error) {
    if (const auto* raised = dynamic_cast<const nb::python_error*>(&error);
        raised != nullptr && !raised->matches(PyExc_Exception))
      throw;
    failure_ = std::current_exception();
  }
  return help;
}

nb::object Boundary::deliver(nb::handle result) {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return counterparts_.empty() ? nb::borrow(result) : restore(result);
}

void Boundary::collect(nb::handle value, std::pmr::vector<Array>& outputs) {
  if (is_array(value)) {
    outputs.push_back(array_of(value));
  } else if (is_container(value)) {
    const RecursionGuard guard;
    for (const nb::handle item : values_of(value)) collect(item, outputs);
  }
}

nb::object Boundary::restore(nb::handle value) {
  if (!is_array(value) && !is_container(value)) return nb::borrow(value);
  if (const nb::handle outer = counterparts_.outer_of(value)) return nb::borrow(outer);
  if (!is_array(value)) {
    nb::object restored = restore_items(value);
    if (!restored.is(value)) counterparts_.add(restored, value);
    return restored;
  }
  if (!took_numpy_ || took_twinfold_ || !array_of(value).device().is_cpu()) return nb::borrow(value);
  nb::object outer = to_numpy(array_of(value));
  counterparts_.add(outer, value);
  return outer;
}

nb::object Boundary::restore_items(nb::handle container) {
  return map_values(container, [&](nb::handle value) { return restore(value); });
}

void Boundary::write_back() {
  for (const auto& [outer, inner, before, attributes] : mutables_) {
    if (attributes.is_valid())
      if (const nb::object now = attributes_of(inner);
          !are_identical(contents_of(attributes), contents_of(now)))
        python_function("twinfold._containers", "merge_attributes")(outer, restore_items(attributes),
                                                                    restore_items(now));
    if (before.is_valid() && are_identical(before, contents_of(inner))) continue;
    const nb::object after = restore_items(inner);
    if (after.is(outer)) continue;
    python_function("twinfold._containers", "merge")(
        outer, before.is_valid() ? restore_items(before) : nb::object(contents_of(outer)), after);
  }
}

}  // namespace twinfold::python
