// What a kernel computes, apart from its sizes, addresses and scalars: one rows x columns loop nest.
//
// The nest sits inside any number of outer axes. Its terms may reduce along a row, and later terms may use
// the result. Its outputs store a term, reduce one down the rows, or scan one either way.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "twinfold/dtype.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::kernel {

/// One value of the computation. Its inputs are earlier terms.
struct Term {
  enum class Kind : std::uint8_t {
    load,      ///< a component of the operand `source`
    position,  ///< the "address" of the operand `source`, which has no memory
    fetch,     ///< the operand `source`, moved by an int64 input or masked by a bool one
    scalar,    ///< the launch's next scalar
    cast,
    apply,
    reduce,  ///< along the row, combining pairwise with `operation`
    finish,  ///< the last touch of such a reduction, for one that has been unrolled or has a single element
  };
  static constexpr std::int16_t none = -1;
  static constexpr int fetch_cost = 4;

  Kind kind = Kind::load;
  DType dtype = bool_;
  Operation operation{};
  std::uint8_t component = 0;
  std::int16_t source = none;
  std::array<std::int16_t, 3> inputs{none, none, none};

  static Term reducing(Operation operation, DType dtype, int input) {
    return {Kind::reduce, dtype, operation, 0, none, {static_cast<std::int16_t>(input), none, none}};
  }
  static Term combining(Operation operation, DType dtype, int a, int b) {
    return {Kind::apply, dtype, operation,
            0,           none,  {static_cast<std::int16_t>(a), static_cast<std::int16_t>(b), none}};
  }

  bool has_operand() const { return kind <= Kind::fetch; }
  int cost() const {
    return kind == Kind::apply    ? info(operation).cost
           : kind == Kind::scalar ? 0
           : kind == Kind::fetch  ? fetch_cost
                                  : 1;
  }
  friend bool operator==(const Term&, const Term&) = default;
};

/// For each term, the longest chain of reductions along the row that must end before it is known.
inline std::vector<int> count_passes(const std::vector<Term>& terms) {
  std::vector<int> passes;
  for (const Term& term : terms) {
    int before = 0;
    for (const int input : term.inputs)
      if (input != Term::none) before = std::max(before, passes[input]);
    passes.push_back(before + (term.kind == Term::Kind::reduce ? 1 : 0));
  }
  return passes;
}

/// What the code may assume of a stride.
enum class Stride : std::uint8_t { zero, unit, reverse, any };

struct Operand {
  DType dtype = bool_;
  bool byte_swapped = false;
  /// An element is this many adjacent scalars, as in an N x 3 array.
  std::uint8_t components = 1;
  /// Divides the address and every stride that is not `unit`.
  std::uint8_t alignment = 1;
  Stride row = Stride::zero;
  Stride column = Stride::zero;
  /// If not 0, the column stride in elements. It is so short that a CPU loads the gaps too, and drops them.
  std::int8_t step = 0;

  int element_bytes() const { return itemsize(dtype) * components; }
  /// Whether its memory runs down the rows, while the nest runs along them.
  bool is_transposed() const { return row == Stride::unit && column == Stride::any; }
};

/// An operand with a zero column stride takes one value for each row of each segment.
/// The outputs for the components of one operand are adjacent, and in order.
struct Output {
  /// How the term is combined with `reduction` before it is stored.
  enum class Kind : std::uint8_t {
    plain,
    totals_down,  ///< down each block of rows, whose number stands for the row
    scan_down,
    scan_along,
  };

  std::int16_t operand = 0;
  std::int16_t term = 0;
  Kind kind = Kind::plain;
  Operation reduction{};
  /// For a scan in several blocks or segments, the operand that holds for each of those the total of the
  /// largest subtree that ends with it.
  std::int16_t carries = Term::none;

  bool scans() const { return kind == Kind::scan_down || kind == Kind::scan_along; }
  bool goes_down() const { return kind == Kind::totals_down || kind == Kind::scan_down; }
};

struct Nest {
  std::uint8_t outer_rank = 0;
  /// If not, there is one row.
  bool has_rows = false;
  /// The largest operand is the same all along the outer axes, so they are walked while a part of it is in
  /// the cache.
  bool reuses_blocks = false;
  std::vector<Operand> operands;
  std::vector<Term> terms;
  std::vector<Output> outputs;

  bool loads(int operand) const {
    return std::ranges::any_of(
        terms, [&](const Term& term) { return term.kind == Term::Kind::load && term.source == operand; });
  }
  /// Whether a pass over a row follows those that reduce it.
  bool has_element_outputs() const {
    return std::ranges::any_of(
        outputs, [&](const Output& output) { return operands[output.operand].column != Stride::zero; });
  }
};

}  // namespace twinfold::kernel
