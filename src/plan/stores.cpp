#include "plan/stores.hpp"

#include <algorithm>

#include "kernel/nest.hpp"
#include "plan/access.hpp"

namespace twinfold::plan {
namespace {

using graph::Form;

constexpr int most_cost = 1500, most_terms = 400, most_operands = 48, most_words = 440;

/// Work that is better repeated than stored: no more than this cost, on no more than this many full-size
/// loads.
constexpr int cheap_cost = 6;
constexpr int cheap_loads = 2;

/// The loop of the step `root` reads a step's result by `access`.
struct Demand {
  int root;
  Access access;

  friend bool operator==(const Demand&, const Demand&) = default;
};

/// The work for one element of a step, were everything beneath it inlined.
struct Work {
  int cost = 0;
  int loads = 0;
};

/// The writes that will be made over a version, if its buffer is needed for a later one.
struct Afterwards {
  bool needs_buffer = false;
  std::vector<const Edge*> writes;
};

int cost_of(const Step& step) { return plan::cost_of(step.form, step.operation); }

/// Visits the steps from last to first, so that each knows all its readers.
class Chooser {
 public:
  explicit Chooser(const Problem& problem)
      : problem_(problem),
        work_(problem.size()),
        demands_(problem.size()),
        sizes_(problem.size()),
        shapes_(problem.size()),
        afterwards_(problem.size()),
        is_fetched_(problem.size()) {
    for (int step = 0; step < problem.size(); ++step)
      if (problem.steps[step].form == Form::fetch) is_fetched_[problem.edges_of(step)[0].source] = true;
    for (int step = 0; step < problem.size(); ++step) work_[step] = work_of(step);
  }

  Reason choose(int step, bool overlaps) {
    if (problem_.steps[step].form == Form::stored) return Reason::inlined;
    const Domain domain = domain_of(problem_, step);
    Reason reason = reason_to_store(step, domain, overlaps);
    if (reason == Reason::inlined) reason = try_to_inline(step, domain);
    if (problem_.steps[step].form == Form::update) pass_buffer_back(step, reason);
    if (reason == Reason::inlined) return reason;

    shapes_[step] = domain.shape;
    for (const Edge& edge : problem_.operands_of(step)) demand(edge, {step, access_of(edge, domain.shape)});
    return reason;
  }

 private:
  Work work_of(int index) const {
    const Step& step = problem_.steps[index];
    if (step.form == Form::stored || step.combines()) return {.loads = 1};
    const std::int64_t size =
        (step.form == Form::update ? problem_.edges_of(index)[0].layout : step.layout)->size;
    Work work{.cost = cost_of(step)};
    for (const Edge& edge : problem_.operands_of(index)) {
      if (edge.source == none || edge.layout->size < size) continue;
      const Work beneath = problem_.steps[edge.source].is_wanted || is_fetched_[edge.source]
                               ? Work{.loads = 1}
                               : work_[edge.source];
      work = {std::min(work.cost + beneath.cost, most_cost), std::min(work.loads + beneath.loads, most_cost)};
    }
    return work;
  }

  bool is_overwritten_whole(int step) const {
    const bool is_update = problem_.steps[step].form == Form::update;
    return std::ranges::any_of(afterwards_[step].writes, [&](const Edge* write) {
      if (write->layout->size == problem_.steps[step].layout->size) return true;
      return is_update && write->layout == problem_.edges_of(step)[0].layout &&
             write->offset == problem_.edges_of(step)[0].offset;
    });
  }

  Reason reason_to_store(int index, const Domain& domain, bool overlaps) const {
    const Step& step = problem_.steps[index];
    const std::vector<Demand>& demands = demands_[index];
    if (step.is_wanted) return Reason::wanted;
    if (afterwards_[index].needs_buffer && !is_overwritten_whole(index)) return Reason::written;
    if (demands.empty()) return Reason::inlined;
    if (step.combines()) return Reason::reduction;
    if (is_fetched_[index]) return Reason::fetched;
    if (overlaps) return Reason::overlap;
    const auto [cost, loads] = work_[index];
    if (cost <= cheap_cost && loads <= cheap_loads) return Reason::inlined;
    if (demands.size() > 1) return Reason::shared;
    const bool is_repeated = element_count(shapes_[demands[0].root]) > element_count(domain.shape);
    return is_repeated && !domain.shape.empty() ? Reason::broadcast : Reason::inlined;
  }

  Reason try_to_inline(int step, const Domain& domain) {
    std::vector<std::pair<const Edge*, Demand>> passed_on;
    for (const auto& [root, access] : demands_[step]) {
      if (!has_room(root, step)) return Reason::size;
      for (const Edge& edge : problem_.operands_of(step)) {
        const std::optional<Access> composed = compose(shapes_[root], access, domain, edge);
        if (!composed) return problem_.steps[step].form == Form::update ? Reason::written : Reason::reshaped;
        passed_on.push_back({&edge, {root, *composed}});
      }
    }
    for (const Demand& demand : demands_[step]) {
      KernelSize& size = sizes_[demand.root];
      size.cost += cost_of(problem_.steps[step]);
      size.operands -= problem_.steps[step].form == Form::positions ? 0 : 1;
    }
    for (const auto& [edge, next] : passed_on) demand(*edge, next);
    return Reason::inlined;
  }

  bool has_room(int root, int step) const {
    KernelSize size = sizes_[root];
    const int added = problem_.steps[step].edge_count;
    size.cost += cost_of(problem_.steps[step]);
    size.terms += added;
    size.operands += added;
    return size.fits(std::ranges::count_if(shapes_[root], [](std::int64_t extent) { return extent > 1; }));
  }

  void demand(const Edge& edge, const Demand& demand) {
    KernelSize& size = sizes_[demand.root];
    if (edge.source == none) {
      ++size.numbers;
      ++size.terms;
    } else if (std::vector<Demand>& demands = demands_[edge.source];
               !std::ranges::contains(demands, demand)) {
      demands.push_back(demand);
      ++size.operands;
      ++size.terms;
    }
  }

  /// An update that is written, or whose successor is, needs the rest of its buffer from the version before
  /// it.
  void pass_buffer_back(int step, Reason reason) {
    const Edge& region = problem_.edges_of(step)[0];
    Afterwards& before = afterwards_[region.source];
    const bool is_loaded = reason != Reason::inlined && !demands_[step].empty();
    if (!is_loaded) before = std::move(afterwards_[step]);
    if (reason == Reason::inlined) return;
    before.needs_buffer = true;
    before.writes.push_back(&region);
  }

  const Problem& problem_;
  std::vector<Work> work_;
  std::vector<std::vector<Demand>> demands_;
  /// Of the roots.
  std::vector<KernelSize> sizes_;
  std::vector<Shape> shapes_;
  std::vector<Afterwards> afterwards_;
  std::vector<bool> is_fetched_;
};

}  // namespace

int cost_of(Form form, Operation operation) {
  return form == Form::apply ? info(operation).cost : form == Form::fetch ? kernel::Term::fetch_cost : 1;
}

std::string_view explain(Reason reason) {
  switch (reason) {
    case Reason::wanted:
      return "its value is needed";
    case Reason::reduction:
      return "the reduction must end before it is read";
    case Reason::shared:
      return "it is read several times, and is too costly to repeat";
    case Reason::broadcast:
      return "it is broadcast, and is too costly to repeat";
    case Reason::reshaped:
      return "it is read through a reshape that its inputs cannot follow";
    case Reason::written:
      return "the rest of its array is needed with it";
    case Reason::overlap:
      return "what it reads is overwritten in another order";
    case Reason::fetched:
      return "it is gathered from";
    case Reason::size:
      return "the next kernel is full";
    case Reason::inlined:
      break;
  }
  return {};
}

bool KernelSize::fits(std::int64_t rank) const {
  // An operand takes an address and a stride for each axis, and a nest adds up to two axes.
  const std::int64_t words = operands * (3 + rank) + numbers;
  return cost <= most_cost && terms <= most_terms && operands <= most_operands && words <= most_words;
}

std::vector<Reason> choose_stores(const Problem& problem, const std::vector<bool>& overlapping) {
  Chooser chooser(problem);
  std::vector<Reason> reasons(problem.size());
  for (int step = problem.size(); step-- > 0;) reasons[step] = chooser.choose(step, overlapping[step]);
  return reasons;
}

}  // namespace twinfold::plan
