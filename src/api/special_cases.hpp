// The element-wise operations that some operands turn into others.
#pragma once

#include <optional>

#include "api/promotion.hpp"

namespace twinfold::api {

constexpr bool has_special_cases(const OperationInfo& operation) {
  return operation.operation == Operation::pow ||
         (operation.rule == TypeRule::predicate && operation.arity == 2);
}

/// The result, if these operands are a special case: a power with a simple exponent, or a comparison of
/// integers that no one dtype holds.
std::optional<Array> apply_special_case(Operation operation, std::span<const Operand> operands,
                                        Signature signature);

}  // namespace twinfold::api
