// The rows of operations.def as data, for code that treats all element-wise operations alike.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace twinfold {

/// How an operation's dtypes follow from its operands'. "Common" is their promoted dtype.
enum class TypeRule : std::uint8_t {
  any,           ///< the common dtype
  number,        ///< the same, but bool is refused
  bool_as_int8,  ///< the same, but bool becomes int8
  bitwise,       ///< the same, but floats are refused
  shift,         ///< the same, but floats are refused and bool becomes int8
  floating,      ///< the narrowest float that holds every operand
  quotient,      ///< the common dtype if it is a float, else float64
  predicate,     ///< computes in the common dtype and gives bool
  logical,       ///< computes in bool
  selection,     ///< a bool, then operands of the common dtype
  to_unsigned,   ///< gives the unsigned integer of the operand's size
  same_bits,     ///< likewise for a float, and gives the float of its size for anything else
};

enum class Operation : std::uint8_t {
#define TWINFOLD_OPERATION(name, ...) name,
#define TWINFOLD_INTERNAL_OPERATION TWINFOLD_OPERATION
#include "twinfold/operations.def"
};

struct OperationInfo {
  Operation operation;
  std::string_view name;
  int arity;
  TypeRule rule;
  int cost;
  std::string_view ufunc;  ///< empty if NumPy has none
  std::string_view summary;
};

inline constexpr std::array operations{
#define TWINFOLD_OPERATION(name, arity, rule, cost, ufunc, summary) \
  OperationInfo{Operation::name, #name, arity, TypeRule::rule, cost, ufunc, summary},
#define TWINFOLD_INTERNAL_OPERATION TWINFOLD_OPERATION
#include "twinfold/operations.def"
};

constexpr const OperationInfo& info(Operation operation) {
  return operations[static_cast<std::size_t>(operation)];
}

}  // namespace twinfold
