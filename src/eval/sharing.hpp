// Memory that others can touch: exports, the loans that fused calls take, and wrapped buffers that overlap.
#pragma once

#include "graph/storage.hpp"

namespace twinfold::engine {

/// Whether they are one storage, or wrap buffers that overlap.
bool may_share_memory(const graph::Storage& a, const graph::Storage& b);

/// Settles the storage's writers and readers, and counts one more exposure.
void begin_export(graph::Storage& storage);
void end_export(graph::Storage& storage);
/// Lets others use what a device has been told to compute.
void hand_over(Device device);

/// During a loan, work on an exposed storage may wait like any other.
void begin_loan(graph::Storage& storage);
/// Settles the outputs, the versions of the storages that are newer than `since`, and all that reads memory
/// which goes back to others. The loans end even if that throws.
void end_loans(std::span<const graph::Ref<graph::Storage>> storages, std::uint64_t since,
               std::span<graph::Node* const> outputs);

/// Exposed storages may overlap without knowing it, so work on one must not wait across work on another.
void before_reading(const graph::Storage& storage);
/// `value` is about to be written, and is one more reader to consider.
void before_writing(const graph::Storage& storage, graph::Node& value);

}  // namespace twinfold::engine
