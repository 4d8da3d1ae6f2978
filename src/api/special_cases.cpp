#include "api/special_cases.hpp"

#include "api/arrays.hpp"
#include "twinfold/creation.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/reduction.hpp"

namespace twinfold::api {
namespace {

void refuse_negative_exponents(const Operand& exponent) {
  if (!is_signed(dtype_of(exponent))) return;
  const Array* array = exponent.array();
  if (array != nullptr ? any(less(*array, 0)).item<bool>() : exponent.scalar().as<std::int64_t>() < 0)
    fail<ValueError>("pow: integers to negative integer powers are not allowed");
}

/// These give the bits that the general formula does, in a fraction of its time.
std::optional<Array> simple_power(std::span<const Operand> operands, DType dtype) {
  if (is_signed(dtype)) refuse_negative_exponents(operands[1]);
  if (operands[0].array() == nullptr || operands[1].array() != nullptr) return {};
  const auto exponent = operands[1].scalar().cast(dtype).as<double>();
  const auto of_base = [&](Operation operation) {
    const Array& base = *operands[0].array();
    if (base.dtype() == dtype) return twinfold::apply(operation, operands.first(1));
    return as_one_operation(
        operands, [&] { return twinfold::apply(operation, std::array<Operand, 1>{astype(base, dtype)}); });
  };
  if (exponent == 2) return of_base(Operation::square);
  if (exponent == -1) return of_base(Operation::reciprocal);
  if (exponent == 0.5) return of_base(Operation::pow_half);
  return {};
}

/// What a comparison gives when its first operand is below its second, or above it.
bool verdict(Operation comparison, bool is_below) {
  if (comparison == Operation::equal || comparison == Operation::not_equal)
    return comparison == Operation::not_equal;
  return is_below == (comparison == Operation::less || comparison == Operation::less_equal);
}

Operand as_uint64(const Operand& operand, Array& holder) {
  if (operand.array() == nullptr) return operand.scalar().cast(uint64);
  return holder = as_dtype(*operand.array(), uint64);
}

std::optional<Array> exact_comparison(Operation comparison, std::span<const Operand> operands,
                                      DType computed) {
  for (const std::size_t i : {0, 1}) {
    const Operand &own = operands[i], &other = operands[1 - i];
    if (own.array() == nullptr && own.scalar().is_weak() && !own.scalar().fits(computed) &&
        other.array() != nullptr && is_integer(dtype_of(other))) {
      Array result = full_like(
          *other.array(), verdict(comparison, (own.scalar().as<double>() < 0) == (i == 0)), {.dtype = bool_});
      result.view().is_scalar = result.ndim() == 0;
      return result;
    }
    if (is_signed(dtype_of(own)) && dtype_of(other) == uint64 && computed == float64)
      return as_one_operation(operands, [&] {
        std::array<Array, 2> holders;
        const Array as_unsigned = twinfold::apply(
            comparison, std::array{as_uint64(operands[0], holders[0]), as_uint64(operands[1], holders[1])});
        Array is_negative;
        const Operand condition = own.array() != nullptr ? Operand(is_negative = less(own, 0))
                                                         : own.scalar().as<std::int64_t>() < 0;
        return where(condition, verdict(comparison, i == 0), as_unsigned);
      });
  }
  return {};
}

}  // namespace

std::optional<Array> apply_special_case(Operation operation, std::span<const Operand> operands,
                                        Signature signature) {
  if (operation == Operation::pow) return simple_power(operands, signature.computed);
  return exact_comparison(operation, operands, signature.computed);
}

}  // namespace twinfold::api
