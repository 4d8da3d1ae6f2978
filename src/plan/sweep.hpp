// A sweep is one pass over memory: a loop over a shape that reads, computes and writes.
#pragma once

#include <vector>

#include "core/machine.hpp"
#include "kernel/nest.hpp"
#include "plan/access.hpp"

namespace twinfold::plan {

using kernel::Term;

/// How a term goes beyond a reference's own elements, which may then be anywhere in the buffer.
enum class Detour : std::uint8_t { no, masked, displaced };

/// Elements of a buffer, one for each point of a sweep.
struct Reference {
  /// The step that is the buffer's first version, or a number after the steps for a buffer that the
  /// planner adds. `none` for positions, whose offsets count elements and are the values themselves.
  int buffer = none;
  DType dtype = bool_;
  bool byte_swapped = false;
  /// Adjacent scalars in an element, once a short axis has been unrolled.
  int components = 1;
  Access access{};
  /// For positions within a chunk, a buffer whose "address" is the position at which the chunk starts.
  int origin = none;
  Detour detour = Detour::no;

  friend bool operator==(const Reference&, const Reference&) = default;
};

/// The part of a shape along which a reference moves.
Shape footprint(const Reference& reference, Shape shape);

struct Read {
  Reference source;
  /// The step whose value it expects there, and the one that uses it.
  int version = none;
  int reader = none;
};

struct Write {
  Reference target;
  int term = none;
  int step = none;
  /// If set, the term is combined along the sweep's `outer_axis`.
  std::optional<Operation> reduction{};
  /// For a scan in parts: see `kernel::Output`.
  std::optional<Reference> carries{};
};

struct Sweep {
  /// The outermost axis first. After `sort_axes`, none has length 1.
  Shape shape{};
  /// The axis of the terms that reduce. Their results can be used in the same sweep.
  int inner_axis = none;
  /// The axis of the writes that reduce. Their results are complete only after the sweep.
  int outer_axis = none;
  /// Those writes give each running total, and not just the last.
  bool is_scan = false;
  bool is_product = false;
  /// A term's `source` is one of the reads, or the position of a number.
  std::vector<Term> terms{};
  std::vector<Read> reads{};
  std::vector<int> numbers{};
  std::vector<Write> writes{};

  /// These give the term's position, and reuse an equal one.
  int add(const Term& term);
  int add(const Read& read, int component = 0, int detour = none);
  int add_number(int number, DType dtype);
  /// Adds a term of `other` that is not a read, given where its earlier terms have gone.
  int add_from(const Sweep& other, Term term, std::span<const int> moved);

  /// The same for one that is.
  int add_from(const Read& read, const Term& term, std::span<const int> moved);

  /// Calls `visit` on each read's and write's reference.
  void for_each_reference(this auto& sweep, const auto& visit) {
    for (auto& read : sweep.reads) visit(read.source);
    for (auto& write : sweep.writes) visit(write.target);
  }

  /// Axis i becomes the old axis `old_axes[i]`, or for `none` a new one along which nothing moves.
  /// The caller sets the length of a new one.
  void rearrange(const Dims& old_axes);
  /// Puts the axes in the order in which most of the bytes lie.
  void sort_axes();
  /// Joins neighbouring axes that every reference walks as one.
  void join_axes();
  /// Joins the inner and the outer axis too, if they are the two steps of reductions that may take any order.
  void join_reductions();
  /// Drops the terms, reads and numbers that no write needs.
  void prune();

  /// Such a sweep merges with no other, and cannot be cut into chunks.
  bool stands_alone() const { return is_scan || is_product; }
  /// Whether it would still fit a kernel's budget if it were this many times as large.
  bool fits(std::int64_t copies = 1) const;
  bool can_unroll(int axis, const Machine& machine) const;
  /// The reference as a layout over the sweep's shape.
  Layout layout_of(const Reference& reference) const;
};

}  // namespace twinfold::plan
