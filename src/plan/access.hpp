// Which element of a buffer belongs to each point of a loop, and how that passes through a pending step.
#pragma once

#include <optional>

#include "plan/problem.hpp"

namespace twinfold::plan {

/// An affine map from a loop's indices to byte offsets. An axis of length 1 has stride 0.
struct Access {
  std::int64_t offset = 0;
  Dims strides{};

  friend bool operator==(const Access&, const Access&) = default;
};

/// The loop that computes a pending step, and where each of its points puts its result.
struct Domain {
  Shape shape;
  Access result;
};

Domain domain_of(const Problem& problem, int step);

/// How the loop of `shape` reads one of its step's edges.
Access access_of(const Edge& edge, const Shape& shape);

/// A loop of `shape` reads a step's result by `view`. If each of its points is to compute that element
/// instead, this is how it must read the step's `operand`. Empty if that is not affine, or strays outside the
/// domain.
std::optional<Access> compose(const Shape& shape, const Access& view, const Domain& domain,
                              const Edge& operand);

}  // namespace twinfold::plan
