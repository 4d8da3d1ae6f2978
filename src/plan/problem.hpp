// The planner's input: a flat copy of the part of the graph to evaluate, without addresses or numbers.
// It is also the key of the plan cache, so its structs have no padding.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"

namespace twinfold::plan {

inline constexpr int none = -1;

struct Edge {
  const graph::SharedLayout* layout = nullptr;
  std::int64_t offset = 0;
  /// An earlier step, or `none` for a number.
  std::int32_t source = none;
  /// For a number, its position among those that the plan is run with.
  std::int32_t number = none;
};

/// Where a step lives, seen from the device that runs the kernels.
enum class Home : std::uint8_t {
  device,
  host,
  host_with_room,  ///< and a mirror of it on the device would be kept
  mirrored,        ///< and there is such a mirror
};

/// A node, or for a stored one perhaps a starting point within it.
struct Step {
  const graph::SharedLayout* layout = nullptr;
  std::int32_t first_edge = 0;
  std::int32_t edge_count = 0;
  graph::Form form{};
  Operation operation{};
  std::uint8_t axis = 0;
  /// For a stored step, a power of two that divides its address.
  std::uint8_t alignment = 0;
  /// It must end up stored.
  bool is_wanted = false;
  /// It outlives the evaluation, so if it has to be stored anyway, it should stay so.
  bool is_held = false;
  bool was_hurried = false;
  Home home = Home::device;

  bool combines() const { return form == graph::Form::reduce || form == graph::Form::scan; }
};

struct Problem {
  /// In the order of recording.
  std::vector<Step> steps;
  std::vector<Edge> edges;
  /// If some steps are on the host, roughly how much of the device's memory is free.
  std::int64_t spare_bytes = 0;

  int size() const { return static_cast<int>(steps.size()); }
  std::span<const Edge> edges_of(int step) const {
    return std::span(edges).subspan(steps[step].first_edge, steps[step].edge_count);
  }
  /// The edges whose elements go into a step's own: all but an update's previous version.
  std::span<const Edge> operands_of(int step) const {
    return edges_of(step).subspan(steps[step].form == graph::Form::update ? 1 : 0);
  }
};

}  // namespace twinfold::plan
