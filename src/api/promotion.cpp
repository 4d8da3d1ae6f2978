#include "api/promotion.hpp"

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "twinfold/elementwise.hpp"

namespace twinfold {
namespace {

bool is_weak(const Operand& operand) { return operand.array() == nullptr && operand.scalar().is_weak(); }

/// Bool, then integers, then floats.
int category(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

/// The usual case, in which nothing is promoted: floats of one dtype, and weak numbers.
std::optional<DType> sole_float(std::span<const Operand> operands) {
  std::optional<DType> found;
  for (const Operand& operand : operands) {
    if (is_weak(operand)) continue;
    const DType dtype = api::dtype_of(operand);
    if (found ? dtype != *found : !is_floating(dtype)) return {};
    found = dtype;
  }
  return found;
}

}  // namespace

DType result_type(std::span<const Operand> operands) {
  // Floats go first, so that two integers are not promoted to something wider than the float needs.
  DType strong = bool_;
  for (const Operand& operand : operands)
    if (!is_weak(operand) && is_floating(api::dtype_of(operand))) strong = api::dtype_of(operand);
  int weak = 0;
  for (const Operand& operand : operands) {
    if (is_weak(operand)) {
      weak = std::max(weak, operand.scalar().is_huge_integer() ? 1 : category(operand.scalar().dtype()));
    } else if (const DType dtype = api::dtype_of(operand); dtype != strong) {
      strong = promote_types(strong, dtype);
    }
  }
  if (weak <= category(strong)) return strong;
  if (weak == 2) return float64;
  return operands.size() == 1 && operands[0].scalar().dtype() == uint64 ? uint64 : int64;
}

api::Signature api::signature_of(const OperationInfo& operation, std::span<const Operand> operands) {
  const std::span promoted = operands.subspan(operation.rule == TypeRule::selection ? 1 : 0);
  const std::optional<DType> sole = sole_float(promoted);
  const DType common = sole ? *sole : result_type(promoted);
  const auto same = [](DType dtype) { return Signature{dtype, dtype}; };
  switch (operation.rule) {
    case TypeRule::any:
    case TypeRule::selection:
      return same(common);
    case TypeRule::number:
      if (common != bool_) return same(common);
      break;
    case TypeRule::bitwise:
      if (!is_floating(common)) return same(common);
      break;
    case TypeRule::shift:
      if (is_floating(common)) break;
      [[fallthrough]];
    case TypeRule::bool_as_int8:
      return same(common == bool_ ? int8 : common);
    case TypeRule::floating: {
      if (is_floating(common)) return same(common);
      DType narrowest = float16;
      for (const Operand& operand : operands)
        narrowest = promote_types(narrowest, is_weak(operand) ? common : dtype_of(operand));
      return same(narrowest);
    }
    case TypeRule::quotient:
      return same(is_floating(common) ? common : float64);
    case TypeRule::predicate:
      return {common, bool_};
    case TypeRule::to_unsigned:
      return {common, unsigned_like(common)};
    case TypeRule::same_bits:
      return {common, reinterpreted(common)};
    case TypeRule::logical:
      return same(bool_);
  }
  fail<TypeError>("{}: not defined for {}", operation.name, common);
}

}  // namespace twinfold
