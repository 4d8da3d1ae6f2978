// Walking a run of elements a vector at a time, when its length need not be a whole number of vectors.
#pragma once

#include "ir/builder.hpp"

namespace twinfold::kernel {

/// The positions `first`, `first + 1`, ... of a vector's lanes, and the end of the run.
struct Ragged {
  ir::Value first, end;

  /// Which lanes lie before the end, found in lanes of `type`.
  ir::Value mask(ir::Type type) const {
    return first.builder().lane_numbers(type.dtype, type.lanes) <
           convert(minimum(maximum(end - first, 0), type.lanes), type.dtype);
  }

  /// Lanes past the end are zero.
  ir::Value load(ir::Type type, const ir::Access& access) const {
    ir::Builder& builder = first.builder();
    const ir::Variable values(builder.constant(type.dtype, 0, type.lanes));
    touch(type, access, [&](const ir::Access& own) { values.set(builder.load(type, own)); });
    return values.get();
  }

  void store(ir::Value values, const ir::Access& access) const {
    touch(values.type(), access, [&](const ir::Access& own) { first.builder().store(values, own); });
  }

 private:
  /// Only the last vector pays for a mask.
  void touch(ir::Type type, const ir::Access& access,
             const std::function<void(const ir::Access&)>& body) const {
    first.builder().when(
        first + type.lanes <= end, [&] { body(access); },
        [&] { body({access.address, access.alignment, access.space, mask(type)}); }, ir::Likelihood::likely);
  }
};

}  // namespace twinfold::kernel
