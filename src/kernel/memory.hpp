// Loading and storing values of any dtype. Memory holds a bool as a byte.
#pragma once

#include "ir/builder.hpp"

namespace twinfold::kernel {

inline ir::Value load_values(ir::Type type, const ir::Access& access) {
  ir::Builder& builder = access.address.builder();
  return type.dtype == bool_ ? builder.load({uint8, type.lanes}, access) != 0 : builder.load(type, access);
}

inline void store_values(ir::Value values, const ir::Access& access) {
  values.builder().store(values.dtype() == bool_ ? convert(values, uint8) : values, access);
}

}  // namespace twinfold::kernel
