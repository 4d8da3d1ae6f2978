// The dtypes of an element-wise operation, by NEP 50.
#pragma once

#include "graph/storage.hpp"
#include "twinfold/array.hpp"
#include "twinfold/operation.hpp"

namespace twinfold::api {

struct Signature {
  /// Of every operand but a selection's first.
  DType computed;
  DType result;
};

/// A TypeError if the operation does not take these operands.
Signature signature_of(const OperationInfo& operation, std::span<const Operand> operands);

inline DType dtype_of(const Operand& operand) {
  return operand.array() != nullptr ? operand.array()->view().layout->dtype : operand.scalar().dtype();
}

}  // namespace twinfold::api
