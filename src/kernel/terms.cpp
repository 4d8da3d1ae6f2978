#include "kernel/terms.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "kernel/tree.hpp"
#include "ops/operations.hpp"

namespace twinfold::kernel {

using ir::Value;

void Site::branch(const std::function<void(const Tile&)>& access) const {
  if (edge != Edge::either) {
    access(tile());
    return;
  }
  window.row.builder().when(
      tile().is_whole(), [&] { access({tiling, window, false}); }, [&] { access(tile()); },
      ir::Likelihood::likely);
}

std::vector<Value> Site::branch(std::span<const ir::Type> types,
                                const std::function<Value(const Tile&, std::size_t)>& access) const {
  std::vector<ir::Variable> results;
  for (const ir::Type type : types)
    results.emplace_back(window.row.builder().constant(type.dtype, 0, type.lanes));
  if (!types.empty())
    branch([&](const Tile& chosen) {
      for (std::size_t i = 0; i < types.size(); ++i) results[i].set(access(chosen, i));
    });
  std::vector<Value> values(types.size());
  std::ranges::transform(results, values.begin(), &ir::Variable::get);
  return values;
}

Terms::Terms(const Nest& nest, std::span<const Cursor> cursors, std::span<const Value> scalars)
    : nest_(&nest), cursors_(cursors), scalars_(scalars), values_(nest.terms.size()) {
  for (const auto& [term, passes] : std::views::zip(nest.terms, count_passes(nest.terms))) {
    Spread own = term.has_operand() ? spread_of(nest.operands[term.source]) : Spread{};
    for (const int input : term.inputs)
      if (input != Term::none) own = own | spread(input);
    // What lies outside the tile must be masked by row as well.
    if (term.kind == Term::Kind::fetch) own.by_row |= own.by_column;
    facts_.push_back({term.kind == Term::Kind::reduce ? Spread{.by_row = true} : own, passes});
  }
}

void Terms::compute(const Site& site, const std::function<bool(int)>& is_chosen) {
  std::vector<bool> is_needed(values_.size());
  std::vector<int> loads, others;
  for (int term = static_cast<int>(values_.size()); term-- > 0;) {
    if (values_[term] || !(is_needed[term] || is_chosen(term))) continue;
    (nest_->terms[term].kind == Term::Kind::load ? loads : others).push_back(term);
    for (const int input : nest_->terms[term].inputs)
      if (input != Term::none) is_needed[input] = true;
  }
  std::ranges::reverse(loads);
  std::ranges::reverse(others);
  load(site, loads);
  for (const int term : others)
    values_[term] =
        nest_->terms[term].kind == Term::Kind::fetch ? fetch(site, term) : build(term, site.tile());
}

void Terms::load(const Site& site, std::span<const int> terms) {
  std::vector<int> operands;
  std::vector<ir::Type> types;
  for (const int term : terms) {
    const int source = nest_->terms[term].source;
    if (std::ranges::contains(operands, source)) continue;
    const Operand& operand = nest_->operands[source];
    operands.push_back(source);
    types.push_back({operand.dtype, site.tile().lanes(spread(term)) * operand.components});
  }
  const std::vector<Value> loaded =
      site.branch(types, [&](const Tile& tile, std::size_t i) { return tile.load(cursors_[operands[i]]); });
  for (const int index : terms) {
    const Term& term = nest_->terms[index];
    const Value elements = loaded[std::ranges::find(operands, term.source) - operands.begin()];
    const int components = nest_->operands[term.source].components;
    values_[index] = slice(elements, term.component, elements.lanes() / components, components);
  }
}

Value Terms::fetch(const Site& site, int index) const {
  const Term& term = nest_->terms[index];
  const std::array type{ir::Type{term.dtype, site.tile().lanes(spread(index))}};
  return site.branch(type, [&](const Tile& tile, std::size_t) {
    return tile.fetch(cursors_[term.source], spread(index), values_[term.inputs[0]], spread(term.inputs[0]));
  })[0];
}

Value Terms::build(int index, const Tile& tile) const {
  const Term& term = nest_->terms[index];
  std::vector<Value> inputs;
  for (const int input : term.inputs)
    if (input != Term::none)
      inputs.push_back(values_[input].lanes() == 1 ? values_[input] : get(input, tile, spread(index)));
  switch (term.kind) {
    case Term::Kind::position:
      return tile.addresses(cursors_[term.source]);
    case Term::Kind::scalar:
      return scalars_[index];
    case Term::Kind::cast:
      // Counting in the narrower dtype takes half the instructions.
      if (const Term& input = nest_->terms[term.inputs[0]];
          input.kind == Term::Kind::position && term.dtype == int32)
        return tile.addresses(cursors_[input.source], int32);
      return ops::cast(inputs[0], term.dtype);
    case Term::Kind::finish:
      return Reduction{term.operation, term.dtype}.finish(inputs[0]);
    default:
      expect(term.kind == Term::Kind::apply, "a reduction to end before its use");
      return ops::build(term.operation, inputs);
  }
}

}  // namespace twinfold::kernel
