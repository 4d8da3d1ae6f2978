// Running a snapshot's plan, and recording its results in the graph.
#pragma once

#include "eval/choice.hpp"

namespace twinfold::engine {

/// If planning, compiling or allocating fails, nothing has changed. If a device fails, the wanted nodes are
/// spoiled. The run is added to `timing` unless that is null.
void execute(Snapshot& snapshot, Timing* timing);

/// Makes a pending node fail from now on. Memory that others can touch cannot be spoiled, so an update of
/// that is taken back instead, along with the other pending ones before it.
void spoil(graph::Node& node, const std::exception_ptr& cause);

}  // namespace twinfold::engine
