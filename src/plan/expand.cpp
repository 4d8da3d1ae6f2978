#include "plan/expand.hpp"

#include <map>

#include "core/fail.hpp"
#include "core/find_or_add.hpp"

namespace twinfold::plan {
namespace {

using graph::Form;

/// One way in which the loop reads a step.
struct Use {
  Access access;
  const Layout* layout;
  int reader;
  /// Which use of each operand it makes, if it is inlined.
  std::array<int, 3> operands{none, none, none};
  int term = none;
};

class Expansion {
 public:
  Expansion(const Problem& problem, std::span<const Reason> reasons, std::span<const int> buffers, int root)
      : problem_(problem),
        reasons_(reasons),
        buffers_(buffers),
        root_(root),
        domain_(domain_of(problem, root)) {
    sweep_.shape = domain_.shape;
  }

  Sweep build() && {
    const Step& step = problem_.steps[root_];
    const Layout& target = step.form == Form::update ? *problem_.edges_of(root_)[0].layout : *step.layout;
    uses_[root_].push_back({domain_.result, &target, root_});
    // Downwards to find the uses, which only ever adds earlier steps, then upwards to make their terms.
    for (auto& [index, uses] : uses_)
      for (Use& use : uses) find_operands(index, use);
    for (auto entry = uses_.rbegin(); entry != uses_.rend(); ++entry)
      for (Use& use : entry->second) use.term = term_of(entry->first, use);

    Write write{reference(root_, uses_[root_][0]), uses_[root_][0].term, root_};
    if (is_long_reduction(root_)) {
      write.reduction = step.operation;
      sweep_.outer_axis = step.axis;
      sweep_.is_scan = step.form == Form::scan;
    }
    sweep_.writes.push_back(write);
    // The source of a fetch has a plain read too, which nothing uses.
    sweep_.prune();
    sweep_.sort_axes();
    return std::move(sweep_);
  }

 private:
  bool is_computed_here(int step) const {
    return step == root_ || (reasons_[step] == Reason::inlined && problem_.steps[step].form != Form::stored);
  }

  bool is_long_reduction(int step) const {
    return problem_.steps[step].combines() && domain_.shape[problem_.steps[step].axis] > 1;
  }

  Reference reference(int step, const Use& use) const {
    return {.buffer = buffers_[step],
            .dtype = use.layout->dtype,
            .byte_swapped = use.layout->byte_swapped,
            .access = use.access};
  }

  void find_operands(int step, Use& use) {
    if (!is_computed_here(step)) return;
    const Domain domain = domain_of(problem_, step);
    int* slot = use.operands.data();
    for (const Edge& edge : problem_.operands_of(step)) {
      int& found = *slot++;
      if (edge.source == none) continue;
      const std::optional<Access> access = compose(sweep_.shape, use.access, domain, edge);
      expect(access.has_value(), "an inlined step to compose");
      found = find_or_add(uses_[edge.source], Use{*access, edge.layout, step},
                          [&](const Use& known) { return known.access == *access; });
    }
  }

  int term_of(int index, const Use& use) {
    if (!is_computed_here(index)) return sweep_.add(Read{reference(index, use), index, use.reader});
    const Step& step = problem_.steps[index];
    if (step.form == Form::positions) {
      Access counted{use.access.offset / itemsize(int64), use.access.strides};
      for (std::int64_t& stride : counted.strides) stride /= itemsize(int64);
      return sweep_.add(Read{{.dtype = int64, .access = counted}});
    }
    if (step.form == Form::fetch) {
      const Edge &source = problem_.edges_of(index)[0], &detour = problem_.edges_of(index)[1];
      Read read{reference(source.source, uses_[source.source][use.operands[0]]), source.source, index};
      read.source.detour = detour.layout->dtype == bool_ ? Detour::masked : Detour::displaced;
      return sweep_.add(read, 0, uses_[detour.source][use.operands[1]].term);
    }
    Term term{.kind = step.form == Form::apply ? Term::Kind::apply
                      : step.combines()        ? Term::Kind::finish
                                               : Term::Kind::cast,
              .dtype = step.layout->dtype,
              .operation = step.operation};
    const std::span<const Edge> edges = problem_.operands_of(index);
    for (std::size_t i = 0; i < edges.size(); ++i)
      term.inputs[i] = static_cast<std::int16_t>(
          edges[i].source == none ? sweep_.add_number(edges[i].number, edges[i].layout->dtype)
                                  : uses_[edges[i].source][use.operands[i]].term);
    const bool is_copy = term.kind == Term::Kind::cast && edges[0].layout->dtype == term.dtype;
    return is_copy || is_long_reduction(index) ? term.inputs[0] : sweep_.add(term);
  }

  const Problem& problem_;
  std::span<const Reason> reasons_;
  std::span<const int> buffers_;
  int root_;
  Domain domain_;
  std::map<int, std::vector<Use>, std::greater<>> uses_;
  Sweep sweep_;
};

}  // namespace

std::vector<int> buffers_of(const Problem& problem) {
  std::vector<int> buffers;
  for (int step = 0; step < problem.size(); ++step)
    buffers.push_back(problem.steps[step].form == Form::update ? buffers[problem.edges_of(step)[0].source]
                                                               : step);
  return buffers;
}

Sweep expand(const Problem& problem, std::span<const Reason> reasons, std::span<const int> buffers,
             int root) {
  return Expansion(problem, reasons, buffers, root).build();
}

}  // namespace twinfold::plan
