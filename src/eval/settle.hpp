// Turning pending values into stored ones. On a GPU the kernels have been launched, but may still be running.
#pragma once

#include <string>

#include "graph/node.hpp"

namespace twinfold::engine {

/// Stores the values. If that fails they stay pending, so that it can be tried again.
void evaluate(std::span<graph::Node* const> values);
inline void evaluate(graph::Node& value) { evaluate(std::array{&value}); }

/// Leaves neither the values nor any reader of `released` pending. Whatever cannot be computed is spoiled.
/// A write to outside memory cannot be, so its error is thrown at the end.
void settle(std::span<graph::Node* const> values, std::span<graph::Node* const> released);

std::string explain(std::span<graph::Node* const> values);

}  // namespace twinfold::engine
