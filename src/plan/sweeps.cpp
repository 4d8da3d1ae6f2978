#include "plan/sweeps.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/fail.hpp"
#include "plan/expand.hpp"
#include "plan/merge.hpp"
#include "plan/product.hpp"

namespace twinfold::plan {
namespace {

using graph::Form;

/// How far back a loop looks for a sweep to join.
constexpr int merge_reach = 8;

/// Places the steps' loops in the order of recording. That order is right but for one thing: an inlined step
/// runs with its reader, and what it reads may be overwritten by then. Such a step is marked for another
/// attempt.
class Arrangement {
 public:
  Arrangement(const Problem& problem, const Machine& machine, std::vector<bool>& overlapping)
      : problem_(problem), machine_(machine), overlapping_(overlapping), users_(problem.size()) {}

  bool is_right() const { return is_right_; }
  std::vector<Sweep> take() && { return std::move(sweeps_); }

  void place(Sweep single) {
    check_against_itself(single);
    single.is_product = is_matrix_product(single, machine_);
    const int earliest = last_dependency(single), latest = first_overwrite(single);
    const int count = static_cast<int>(sweeps_.size());
    for (int i = std::min(latest, count - 1); i >= std::max({earliest, count - merge_reach, 0}); --i) {
      if (std::optional<Sweep> merged = merge(sweeps_[i], single, machine_)) {
        sweeps_[i] = std::move(*merged);
        note_uses(single, i);
        return;
      }
    }
    for (const Read& read : single.reads)
      if (first_overwrite(single, read) < count) store_first(read.reader);
    note_uses(single, count);
    prefer_inner_reduction(single, machine_);
    sweeps_.push_back(std::move(single));
  }

 private:
  void store_first(int step) {
    overlapping_[step] = true;
    is_right_ = false;
  }

  void check_against_itself(const Sweep& single) {
    const Write& write = single.writes[0];
    for (const Read& read : single.reads)
      if (read.source != write.target && may_overlap(single, read.source, single, write.target))
        store_first(problem_.operands_of(write.step)[0].source);
  }

  void note_uses(const Sweep& single, int sweep) {
    single.for_each_reference([&](const Reference& reference) {
      if (reference.buffer != none) users_[reference.buffer].insert(sweep);
    });
  }

  /// The last sweep that writes what `single` reads, or touches what it writes.
  int last_dependency(const Sweep& single) const {
    int last = none;
    const Reference& target = single.writes[0].target;
    for (const int i : users_[target.buffer])
      sweeps_[i].for_each_reference([&](const Reference& other) {
        if (may_overlap(sweeps_[i], other, single, target)) last = i;
      });
    for (const Read& read : single.reads)
      for_each_write_over(single, read, [&](int sweep, const Write& write) {
        if (write.step <= read.version) last = std::max(last, sweep);
      });
    return last;
  }

  /// The first sweep that writes a later version over what is read, or the count of sweeps.
  int first_overwrite(const Sweep& single, const Read& read) const {
    int first = static_cast<int>(sweeps_.size());
    for_each_write_over(single, read, [&](int sweep, const Write& write) {
      if (write.step > read.version) first = std::min(first, sweep);
    });
    return first;
  }

  int first_overwrite(const Sweep& single) const {
    int first = static_cast<int>(sweeps_.size());
    for (const Read& read : single.reads) first = std::min(first, first_overwrite(single, read));
    return first;
  }

  template <class Visit>
  void for_each_write_over(const Sweep& single, const Read& read, const Visit& visit) const {
    if (read.source.buffer == none) return;
    for (const int i : users_[read.source.buffer])
      for (const Write& write : sweeps_[i].writes)
        if (may_overlap(sweeps_[i], write.target, single, read.source)) visit(i, write);
  }

  const Problem& problem_;
  const Machine& machine_;
  std::vector<bool>& overlapping_;
  std::vector<Sweep> sweeps_;
  /// For each buffer, the sweeps that may touch it.
  std::vector<std::set<int>> users_;
  bool is_right_ = true;
};

/// A held value is kept if it is small, as a reduction is, or if it has to be written anyway.
bool is_result(const Step& step, bool is_loaded) {
  return step.is_wanted || (step.is_held && (step.form == Form::reduce || is_loaded));
}

/// Merging hands values on in registers. This drops the writes that then serve nobody.
void drop_needless_writes(const Problem& problem, Sweeps& sweeps) {
  const std::vector<int> buffers = buffers_of(problem);
  std::vector<bool> is_loaded(problem.size()), is_kept(problem.size());
  for (int step = 0; step < problem.size(); ++step)
    if (problem.steps[step].is_wanted) is_kept[buffers[step]] = true;

  for (Sweep& sweep : sweeps.in_order | std::views::reverse) {
    std::vector<Write> needed;
    for (const Write& write : sweep.writes | std::views::reverse) {
      const int buffer = write.target.buffer;
      const bool stays = is_result(problem.steps[write.step], is_loaded[buffer]);
      if (stays) sweeps.results.push_back(write.step);
      const bool is_replaced = std::ranges::contains(needed, write.target, &Write::target);
      if (!is_replaced && (stays || is_loaded[buffer] || is_kept[buffer])) needed.push_back(write);
    }
    sweep.writes.assign(needed.rbegin(), needed.rend());
    sweep.prune();
    for (const Read& read : sweep.reads)
      if (read.source.buffer != none) is_loaded[read.source.buffer] = true;
  }
  std::erase_if(sweeps.in_order, [](const Sweep& sweep) { return sweep.writes.empty(); });
}

}  // namespace

Sweeps arrange_sweeps(const Problem& problem, const Machine& machine) {
  const std::vector<int> buffers = buffers_of(problem);
  std::vector<bool> overlapping(problem.size());
  while (true) {
    const std::vector<bool> before = overlapping;
    const std::vector<Reason> reasons = choose_stores(problem, overlapping);
    Arrangement arrangement(problem, machine, overlapping);
    for (int step = 0; step < problem.size(); ++step)
      if (reasons[step] != Reason::inlined) arrangement.place(expand(problem, reasons, buffers, step));
    if (arrangement.is_right()) {
      Sweeps sweeps{std::move(arrangement).take(), reasons, {}};
      drop_needless_writes(problem, sweeps);
      return sweeps;
    }
    expect(overlapping != before, "each attempt to store another step");
  }
}

}  // namespace twinfold::plan
