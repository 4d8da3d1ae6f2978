// What crosses the boundary of one fused call: arguments on the way in, results on the way out.
#pragma once

#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "python.hpp"
#include "twinfold/fuse.hpp"

namespace twinfold::python {

/// Objects of the caller's, each paired with the one that stands for it inside the function.
class Counterparts {
 public:
  explicit Counterparts(std::pmr::memory_resource* memory) : pairs_(memory) { pairs_.reserve(searched); }

  void add(nb::handle outer, nb::handle inner);
  /// Null if there is none.
  nb::handle inner_of(nb::handle outer) const { return find(outer, outside); }
  nb::handle outer_of(nb::handle inner) const { return find(inner, inside); }
  bool empty() const { return pairs_.empty(); }

 private:
  enum Side : std::uint8_t { outside, inside };
  /// The first few pairs are searched in turn, which is quicker than hashing. The rest are indexed.
  static constexpr std::size_t searched = 8;

  nb::handle find(nb::handle object, Side side) const;

  std::pmr::vector<std::array<nb::object, 2>> pairs_;
  std::array<std::unordered_map<PyObject*, PyObject*>, 2> index_;
};

class Boundary {
 public:
  /// `fused` is the Python object being called.
  Boundary(nb::handle fused, Placement placement) : fused_(fused), call_(placement) {}

  /// `argument` as the function should see it, with every array in it wrapped and borrowed.
  /// `label` is its position or keyword, for messages.
  nb::object enter(nb::handle argument, nb::handle label);
  /// Settles the call, and gives `result` as the caller should see it.
  nb::object leave(nb::handle result);
  /// The same in two steps: `submit` starts the work, and `deliver` follows once that is done.
  std::function<void()> submit(nb::handle result, std::function<void(std::exception_ptr)> on_done);
  nb::object deliver(nb::handle result);

  /// For the call's other short lists, which then need no allocation.
  std::pmr::memory_resource* memory() { return &memory_; }

 private:
  /// A list or dict among the arguments, which the function may change.
  struct Mutable {
    nb::object outer;
    nb::object inner;       ///< `outer`, or a copy if arrays in it had to be wrapped
    nb::object before;      ///< what was in the copy at first
    nb::object attributes;  ///< and its attributes, if it is of a subclass
  };

  nb::object enter_ndarray(nb::handle argument, nb::handle ndarray);
  nb::object enter_container(nb::handle container, nb::handle label);
  nb::object enter_foreign(nb::handle argument, nb::handle label);
  std::pmr::vector<Array> outputs_of(nb::handle result);
  void collect(nb::handle value, std::pmr::vector<Array>& outputs);
  nb::object restore(nb::handle value);
  nb::object restore_items(nb::handle container);
  void write_back();

  alignas(std::max_align_t) std::array<std::byte, 512> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  nb::handle fused_;
  Counterparts counterparts_{&memory_};
  std::vector<Mutable> mutables_;
  /// Of writing back during `submit`.
  std::exception_ptr failure_;
  bool took_numpy_ = false;
  bool took_twinfold_ = false;
  FusedCall call_;
};

}  // namespace twinfold::python
