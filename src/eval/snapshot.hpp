// Copying the part of the graph that some values need into a problem for the planner.
#pragma once

#include "plan/problem.hpp"

namespace twinfold::engine {

/// Meant to be reused, so that taking one allocates nothing.
class Snapshot {
 public:
  /// `roots` are pending. They gain the readers of whatever their updates will overwrite.
  /// Rethrows the error of a failed node that they need. Host arrays go by `device`, unless others need a
  /// GPU.
  void take(std::vector<graph::Node*>& roots, Device device);
  /// Has the plan count on less of the GPU's memory. False if it cannot do with less.
  bool economise();

  /// Adds the cheap values that, if left pending, would keep many of the large intermediates in memory.
  void find_small_readers(std::vector<graph::Node*>& found) const;

  Device device() const { return device_; }

  const plan::Problem& problem() const { return problem_; }
  graph::Node& node(int step) const { return *nodes_[step]; }
  /// For each step; null unless it is stored.
  std::span<std::byte* const> addresses() const { return addresses_; }
  std::span<const std::uint64_t> numbers() const { return numbers_; }
  std::span<graph::Node* const> pending() const { return pending_; }
  bool has_updates() const { return !overwritten_.empty(); }

 private:
  void collect(std::span<graph::Node* const> roots);
  void note_device(const graph::Node& node);
  plan::Home home_on_host(const graph::Node& node);
  void add_pending(graph::Node& node);
  void add_edge(const graph::Input& input);
  plan::Step& add_step(graph::Node& node, std::byte* address);

  Device device_;
  bool has_gpu_arrays_ = false;
  std::uint64_t walk_ = 0;
  /// The latest first.
  std::vector<graph::Node*> pending_;
  std::vector<graph::Node*> overwritten_, readers_;
  plan::Problem problem_;
  std::vector<graph::Node*> nodes_;
  std::vector<std::byte*> addresses_;
  std::vector<std::uint64_t> numbers_;
};

}  // namespace twinfold::engine
