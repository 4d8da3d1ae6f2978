// One function for each row of operations.def, which builds the row's IR.
//
// Operands have the same number of lanes, and are float16 only for the rows that operations.cpp lists. The
// lanes past the end of an array hold any bits at all, so no formula may trap or fail to end on any input.
#pragma once

#include "ir/builder.hpp"

namespace twinfold::ops {

using ir::Term;
using ir::Value;

#define TWINFOLD_OPERANDS_1 Value x
#define TWINFOLD_OPERANDS_2 Value x, Value y
#define TWINFOLD_OPERANDS_3 Value x, Value y, Value z
#define TWINFOLD_OPERATION(name, arity, ...) Value name(TWINFOLD_OPERANDS_##arity);
#define TWINFOLD_INTERNAL_OPERATION TWINFOLD_OPERATION
#include "twinfold/operations.def"
#undef TWINFOLD_OPERANDS_1
#undef TWINFOLD_OPERANDS_2
#undef TWINFOLD_OPERANDS_3

/// `number` in the dtype and lanes of `model`.
inline Value like(Value model, Term number) { return coerce(model.builder(), number, model.type()); }

/// `number` in the lanes of `model`.
inline Value like(Value model, DType dtype, Scalar number) {
  return model.builder().constant(dtype, number, model.lanes());
}

}  // namespace twinfold::ops
