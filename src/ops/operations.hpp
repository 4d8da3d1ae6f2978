// The element-wise operations as IR.
#pragma once

#include <span>

#include "ir/builder.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::ops {

/// Builds an operation's formula. The operands have the dtypes that its type rule computes in, float16
/// included, and each has either one lane or as many as the result.
ir::Value build(Operation operation, std::span<const ir::Value> operands);

/// `astype`, from any dtype to any other, with the same result as `Scalar::cast`.
ir::Value cast(ir::Value x, DType dtype);

}  // namespace twinfold::ops
