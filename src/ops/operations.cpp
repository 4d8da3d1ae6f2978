// Finds a row's formula, and takes float16 through float32 on its behalf.
#include "ops/operations.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/formulas.hpp"

namespace twinfold::ops {
namespace {

using Operands = std::array<Value, 3>;

template <std::size_t... I>
Value call(auto formula, const Operands& operands, std::index_sequence<I...> /*positions*/) {
  return formula(operands[I]...);
}

constexpr std::array formulas{
#define TWINFOLD_OPERATION(name, arity, ...) \
  +[](const Operands& operands) { return call(name, operands, std::make_index_sequence<arity>{}); },
#define TWINFOLD_INTERNAL_OPERATION TWINFOLD_OPERATION
#include "twinfold/operations.def"
};

/// These keep a NaN's bits, step from one float16 to the next, or would round twice in float32.
bool takes_float16(Operation operation) {
  using enum Operation;
  constexpr std::array rows{negative, positive,  abs, fabs,         copysign,       signbit,
                            where,    nextafter, fma, rank_upwards, rank_downwards, reinterpret};
  return std::ranges::contains(rows, operation);
}

}  // namespace

Value build(Operation operation, std::span<const Value> operands) {
  expect(std::ssize(operands) == info(operation).arity, "as many operands as the operation takes");
  const int lanes = std::ranges::max(operands, {}, &Value::lanes).lanes();
  const bool widens = operands.back().dtype() == float16 && !takes_float16(operation);
  Operands ready;
  std::ranges::transform(operands, ready.begin(),
                         [&](Value x) { return broadcast(widens ? convert(x, float32) : x, lanes); });
  const Value result = formulas[static_cast<std::size_t>(operation)](ready);
  return widens && result.dtype() == float32 ? convert(result, float16) : result;
}

}  // namespace twinfold::ops
