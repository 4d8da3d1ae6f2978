#include "plan/explain.hpp"

#include <format>

#include "core/fail.hpp"
#include "core/find_or_add.hpp"
#include "plan/plan.hpp"

namespace twinfold::plan {
namespace {

std::string_view reduction_name(Operation operation) {
  if (operation == Operation::add) return "sum";
  if (operation == Operation::multiply) return "prod";
  return operation == Operation::minimum ? "min" : "max";
}

class Explanation {
 public:
  Explanation(const Problem& problem, std::span<const Reason> reasons)
      : problem_(problem), reasons_(reasons) {}

  void add(const Sweep& sweep, int number, std::size_t launches) {
    line("kernel {} over {}{}", number, sweep.shape,
         sweep.is_product ? ", as a matrix product, with a temporary for each factor that it packs"
         : launches > 1
             ? std::format(", and {} more to copy small operands or combine partial results", launches - 1)
             : "");
    std::vector<std::string> values;
    int next_value = 0;
    for (const Term& term : sweep.terms) {
      std::vector<std::string> inputs;
      if (term.kind == Term::Kind::fetch) inputs.push_back(leaf(sweep, term));
      for (const int input : term.inputs)
        if (input != none) inputs.emplace_back(values[input]);
      if (inputs.empty()) {
        values.push_back(leaf(sweep, term));
        continue;
      }
      std::string name = std::format("t{}", next_value++);
      line("  {} = {}({:n:}{})", name, function(term), inputs,
           term.kind == Term::Kind::reduce ? std::format(", axis={}", sweep.inner_axis) : "");
      values.push_back(std::move(name));
    }
    for (const Write& write : sweep.writes) {
      const std::string& value = values[write.term];
      line("  {} <- {}  # {}", array_name(write.target.buffer),
           write.reduction ? std::format("{}{}({}, axis={})", sweep.is_scan ? "cumulative_" : "",
                                         reduction_name(*write.reduction), value, sweep.outer_axis)
                           : value,
           explain(reasons_[write.step]));
    }
  }

  std::string finish() && {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Step& step = problem_.steps[arrays_[i]];
      line("a{}: {} {}, {}", i, step.layout->dtype, step.layout->shape,
           step.form != graph::Form::stored ? "new"
           : step.was_hurried
               ? "computed at its own line, since it reads outside memory that is not an argument of fuse"
               : "given");
    }
    return std::move(text_);
  }

 private:
  template <class... Arguments>
  void line(std::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += std::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  std::string array_name(int buffer) { return std::format("a{}", find_or_add(arrays_, buffer)); }

  std::string leaf(const Sweep& sweep, const Term& term) {
    if (term.kind == Term::Kind::scalar) return "scalar";
    return term.kind == Term::Kind::position ? "index" : array_name(sweep.reads[term.source].source.buffer);
  }

  static std::string_view function(const Term& term) {
    if (term.kind == Term::Kind::fetch) return "gather";
    if (term.kind == Term::Kind::cast) return name(term.dtype);
    return term.kind == Term::Kind::apply ? info(term.operation).name : reduction_name(term.operation);
  }

  const Problem& problem_;
  std::span<const Reason> reasons_;
  std::vector<int> arrays_;
  std::string text_;
};

}  // namespace

std::string explain(const Problem& problem, const Machine& machine) {
  const Sweeps sweeps = arrange_sweeps(problem, machine_for_sweeps(problem, machine));
  std::vector<BufferInfo> buffers = describe_buffers(problem);
  Explanation explanation(problem, sweeps.reasons);
  int number = 0;
  for (const Sweep& sweep : sweeps.in_order)
    explanation.add(sweep, ++number, launches_of(sweep, machine, buffers).size());
  return std::move(explanation).finish();
}

}  // namespace twinfold::plan
