// Element-wise functions and operators. They broadcast and promote as NumPy does.
#pragma once

#include <optional>

#include "twinfold/array.hpp"
#include "twinfold/operation.hpp"

namespace twinfold {

Array apply(Operation operation, std::span<const Operand> operands);

/// NumPy's `out=`: the result must fit the shape of `out`, and its dtype by the "same kind" rule.
void apply_into(const Array& out, Operation operation, std::span<const Operand> operands);

/// NumPy's `x += y` and its kin. A scalar `x` is rebound to the result.
void apply_in_place(Array& x, Operation operation, const Operand& y);

/// The dtype that the operands promote to, weak scalars included.
DType result_type(std::span<const Operand> operands);

// One function for each row of operations.def: `Array add(const Operand& x, const Operand& y)` and so on.
#define TWINFOLD_PARAMETERS_1 const Operand& x
#define TWINFOLD_PARAMETERS_2 const Operand &x, const Operand &y
#define TWINFOLD_PARAMETERS_3 const Operand &x, const Operand &y, const Operand &z
#define TWINFOLD_ARGUMENTS_1 x
#define TWINFOLD_ARGUMENTS_2 x, y
#define TWINFOLD_ARGUMENTS_3 x, y, z
#define TWINFOLD_OPERATION(name, arity, ...)                                                         \
  inline Array name(TWINFOLD_PARAMETERS_##arity) {                                                   \
    return twinfold::apply(Operation::name, std::array<Operand, arity>{TWINFOLD_ARGUMENTS_##arity}); \
  }
#include "twinfold/operations.def"

/// A new array of another dtype. Float to integer saturates, and NaN gives 0.
Array astype(const Array& x, DType dtype);
/// A new array with the same elements, its axes in the same order in memory.
Array copy(const Array& x);
/// `minimum(maximum(x, low), high)`, with either bound optional.
Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high);

template <class X, class Y>
concept ArrayOperands = (std::same_as<X, Array> || std::same_as<Y, Array>) &&
                        std::convertible_to<X, Operand> && std::convertible_to<Y, Operand>;

#define TWINFOLD_OPERATOR(symbol, name)           \
  template <class X, class Y>                     \
    requires ArrayOperands<X, Y>                  \
  Array operator symbol(const X& x, const Y& y) { \
    return name(x, y);                            \
  }
// A temporary is a view, as in `x[Slice{1}] += 2`. It cannot be rebound, so a scalar is refused, as is a
// copy.
#define TWINFOLD_COMPOUND_OPERATOR(symbol, name)                       \
  TWINFOLD_OPERATOR(symbol, name)                                      \
  inline Array& operator symbol## = (Array & x, const Operand& y) {    \
    apply_in_place(x, Operation::name, y);                             \
    return x;                                                          \
  }                                                                    \
  inline void operator symbol## = (const Array& x, const Operand& y) { \
    apply_into(x, Operation::name, std::array<Operand, 2>{x, y});      \
  }                                                                    \
  inline void operator symbol## = (Array && x, const Operand& y) {     \
    detail::check_lasts(x);                                            \
    std::as_const(x) symbol## = y;                                     \
  }

TWINFOLD_COMPOUND_OPERATOR(+, add)
TWINFOLD_COMPOUND_OPERATOR(-, subtract)
TWINFOLD_COMPOUND_OPERATOR(*, multiply)
TWINFOLD_COMPOUND_OPERATOR(/, divide)
TWINFOLD_COMPOUND_OPERATOR(%, remainder)
TWINFOLD_COMPOUND_OPERATOR(&, bitwise_and)
TWINFOLD_COMPOUND_OPERATOR(|, bitwise_or)
TWINFOLD_COMPOUND_OPERATOR(^, bitwise_xor)
TWINFOLD_COMPOUND_OPERATOR(<<, bitwise_left_shift)
TWINFOLD_COMPOUND_OPERATOR(>>, bitwise_right_shift)
TWINFOLD_OPERATOR(==, equal)
TWINFOLD_OPERATOR(!=, not_equal)
TWINFOLD_OPERATOR(<, less)
TWINFOLD_OPERATOR(<=, less_equal)
TWINFOLD_OPERATOR(>, greater)
TWINFOLD_OPERATOR(>=, greater_equal)

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }
inline Array operator!(const Array& x) { return logical_not(x); }

#undef TWINFOLD_PARAMETERS_1
#undef TWINFOLD_PARAMETERS_2
#undef TWINFOLD_PARAMETERS_3
#undef TWINFOLD_ARGUMENTS_1
#undef TWINFOLD_ARGUMENTS_2
#undef TWINFOLD_ARGUMENTS_3
#undef TWINFOLD_OPERATOR
#undef TWINFOLD_COMPOUND_OPERATOR

}  // namespace twinfold
