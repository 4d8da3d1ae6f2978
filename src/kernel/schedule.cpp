#include "kernel/schedule.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/bits.hpp"
#include "kernel/prefetch.hpp"
#include "kernel/terms.hpp"
#include "kernel/tree.hpp"

namespace twinfold::kernel {
namespace {

using ir::Value;

constexpr Spread per_row{.by_row = true};
constexpr Spread per_element{.by_row = true, .by_column = true};

/// The leading arguments, in their order.
struct Arguments {
  Value rows, columns, block_rows, segment_columns, bands, segments, items, items_per_group;
};

class Schedule {
 public:
  Schedule(const Nest& nest, const Tiling& tiling)
      : nest_(nest),
        tiling_(tiling),
        one_row_(tiling),
        builder_(tiling.teams * tiling.team_size, tiling.resident_groups),
        team_(builder_, tiling.team_size, tiling.rows) {
    one_row_.rows = 1;
    read_arguments();
    for (const Output& output : nest.outputs) {
      stacks_.emplace_back();
      if (output.goes_down()) {
        stacks_.back().emplace(builder_, reduction_of(output), tiling.stack_levels,
                               is_per_element(output) ? tiling.stack_columns : 1, tiling.register_levels,
                               tiling.group_levels);
      } else if (output.kind == Output::Kind::scan_along && !tiling.is_single_chunk) {
        stacks_.back().emplace(builder_, reduction_of(output), row_stack_levels, tiling.rows);
      }
    }
  }

  ir::Program build() && {
    if (tiling_.is_gpu) {
      const Value team = convert(builder_.thread_index() >> floor_log2(tiling_.team_size), int64);
      run_item(tiling_.teams == 1 ? builder_.group_index() : builder_.group_index() * tiling_.teams + team);
    } else {
      const Value first = builder_.group_index() * arguments_.items_per_group;
      builder_.loop(first, minimum(first + arguments_.items_per_group, arguments_.items), 1,
                    [&](Value item) { run_item(item); });
    }
    return std::move(builder_).finish();
  }

 private:
  using TileBody = std::function<void(const Site&, Terms&, Value chunk_start)>;

  Value word() { return builder_.parameter(int64); }
  Value number(std::int64_t value) { return builder_.constant(int64, value); }

  Reduction reduction_of(const Output& output) const {
    return {output.reduction, nest_.terms[output.term].dtype};
  }
  bool is_per_element(const Output& output) const {
    return nest_.operands[output.operand].column != Stride::zero;
  }

  bool rewrites_row_operands() const {
    return tiling_.team_size > 1 && std::ranges::any_of(nest_.outputs, [&](const Output& output) {
             return !is_per_element(output) && nest_.loads(output.operand);
           });
  }

  void read_arguments() {
    arguments_ = {word(), word(), word(), word(), word(), word(), word(), word()};
    if (!nest_.has_rows) arguments_.rows = number(1);
    if (tiling_.is_single_step) arguments_.block_rows = number(tiling_.rows);
    if (tiling_.is_single_chunk) arguments_.segment_columns = number(tiling_.chunk());
    for (int axis = 0; axis < nest_.outer_rank; ++axis) outer_extents_.push_back(word());
    for (const Operand& operand : nest_.operands) {
      const auto stride = [&](Stride kind) {
        const Value given = word();
        if (kind == Stride::unit) return number(operand.element_bytes());
        return kind == Stride::reverse ? number(-operand.element_bytes()) : given;
      };
      const Value address = word();
      for (int axis = 0; axis < nest_.outer_rank; ++axis) outer_strides_.push_back(word());
      cursors_.push_back({operand, address, stride(operand.row), stride(operand.column)});
    }
    for (const Term& term : nest_.terms)
      scalars_.push_back(term.kind == Term::Kind::scalar ? builder_.parameter(term.dtype) : Value{});
  }

  /// Finds an item's segment, block and outer position.
  void locate(Value item) {
    // Idle teams stay, since their warp may need them for exchanges. They get no rows.
    const Value is_real = item < arguments_.items;
    Value rest = bitcast(tiling_.teams == 1 ? item : minimum(item, arguments_.items - 1), uint64);
    const auto digit = [&](Value base, bool is_last) {
      if (is_last) return bitcast(rest, int64);
      const Value whole = std::exchange(rest, rest / bitcast(base, uint64));
      return bitcast(whole - rest * bitcast(base, uint64), int64);
    };
    const auto move_along_outer_axes = [&](bool is_last) {
      for (int axis = nest_.outer_rank; axis-- > 0;) {
        const Value position = digit(outer_extents_[axis], is_last && axis == 0);
        for (std::size_t i = 0; i < cursors_.size(); ++i)
          cursors_[i].address = cursors_[i].address + position * outer_strides_[i * nest_.outer_rank + axis];
      }
    };
    const bool ends_with_block = nest_.outer_rank == 0 || nest_.reuses_blocks;
    const Value in_band = tiling_.band == 1 ? number(0) : digit(number(tiling_.band), false);
    if (nest_.reuses_blocks) move_along_outer_axes(false);
    segment_ =
        tiling_.is_segmented ? digit(arguments_.segments, ends_with_block && !nest_.has_rows) : number(0);
    block_ = nest_.has_rows ? digit(arguments_.bands, ends_with_block) * tiling_.band + in_band : number(0);
    if (!nest_.reuses_blocks) move_along_outer_axes(true);
    row_end_ = tiling_.teams == 1 ? arguments_.rows : select(is_real, arguments_.rows, 0);
    column_begin_ = segment_ * arguments_.segment_columns;
    column_end_ = tiling_.is_segmented && !tiling_.is_single_chunk
                      ? minimum(column_begin_ + arguments_.segment_columns, arguments_.columns)
                      : arguments_.columns;
  }

  void run_item(Value item) {
    locate(item);
    const Value first_row = block_ * arguments_.block_rows;
    Terms terms(nest_, cursors_, scalars_);
    terms.compute(site(first_row, column_begin_, Edge::whole),
                  [&](int term) { return terms.spread(term) == Spread{}; });
    if (tiling_.is_single_step || !nest_.has_rows) {
      run_step(terms, first_row, number(0));
      return;
    }
    if (tiling_.holds_columns)
      terms.compute(site(first_row, column_begin_ + column_in_chunk(), Edge::masked),
                    [&](int term) { return terms.spread(term) == Spread{.by_column = true}; });
    // Teams that share a warp or a barrier must take the same number of steps.
    const Value rows = tiling_.teams > 1 && (tiling_.team_size < warp_size || rewrites_row_operands())
                           ? arguments_.block_rows
                           : maximum(minimum(arguments_.block_rows, row_end_ - first_row), 0);
    const Value steps = (rows + (tiling_.rows - 1)) >> floor_log2(tiling_.rows);
    builder_.loop(0, steps, 1, [&](Value step) { run_step(terms, first_row + step * tiling_.rows, step); });
    if (tiling_.stack_levels > 0) store_block_totals(steps);
  }

  /// A few rows: a pass for each depth of reduction along them, and a last one for the outputs.
  void run_step(Terms terms, Value row, Value step) {
    const Site rows =
        site(row, column_begin_, tiling_.rows == 1 && tiling_.teams == 1 ? Edge::whole : Edge::masked);
    prefetcher_.before_step(site(row, column_begin_, Edge::whole).tile());
    int passes = 0;
    for (int term = 0; term < std::ssize(nest_.terms); ++term)
      passes = std::max(passes, terms.passes_before(term));
    for (int pass = 0; pass <= passes; ++pass) {
      if (pass > 0) reduce_along_rows(terms, row, pass);
      terms.compute(
          rows, [&](int term) { return !terms.spread(term).by_column && terms.passes_before(term) <= pass; });
    }
    if (nest_.has_element_outputs())
      for_each_tile(terms, row, /*stores=*/true, [&](const Site& at, Terms& inner, Value chunk_start) {
        prefetcher_.in_last_pass(at, passes > 0);
        emit_outputs(at, inner, per_element, step, chunk_start - column_begin_);
      });
    // The whole team reads a row's own operands, and one thread writes them.
    if (rewrites_row_operands()) builder_.barrier();
    emit_outputs(rows, terms, per_row, step, number(0));
  }

  void reduce_along_rows(Terms& terms, Value row, int pass) {
    std::vector<int> reduced, inputs;
    std::vector<RowTotals> totals;
    for (int index = 0; index < std::ssize(nest_.terms); ++index) {
      const Term& term = nest_.terms[index];
      if (term.kind != Term::Kind::reduce || terms.passes_before(index) != pass) continue;
      reduced.push_back(index);
      inputs.push_back(term.inputs[0]);
      totals.emplace_back(builder_, team_, tiling_, Reduction{term.operation, term.dtype});
    }
    const auto chunks_before = [&](Value column) {
      return (column - column_begin_) >> floor_log2(tiling_.chunk());
    };

    for_each_tile(terms, row, /*stores=*/false, [&](const Site& at, Terms& inner, Value chunk_start) {
      if (pass == 1) prefetcher_.in_first_reduction(at);
      inner.compute(at, [&](int term) { return std::ranges::contains(inputs, term); });
      for (std::size_t i = 0; i < reduced.size(); ++i)
        totals[i].add(
            padded(at, inner.get(inputs[i], at.tile(), per_element), per_element, totals[i].reduction()),
            chunks_before(chunk_start));
    });
    for (std::size_t i = 0; i < reduced.size(); ++i)
      terms.set(reduced[i], totals[i].finish(chunks_before(column_end_ - 1) + 1));
  }

  /// Stores, or pushes on their stacks, the outputs of one spread. All their loads come before any store.
  void emit_outputs(const Site& at, Terms& terms, Spread spread, Value step, Value first_slot) {
    const auto is_due = [&](const Output& output) { return is_per_element(output) == spread.by_column; };
    terms.compute(at, [&](int term) {
      return std::ranges::any_of(nest_.outputs,
                                 [&](const Output& output) { return is_due(output) && output.term == term; });
    });
    std::vector<std::vector<Value>> components(nest_.operands.size());
    for (std::size_t i = 0; i < nest_.outputs.size(); ++i) {
      const Output& output = nest_.outputs[i];
      if (!is_due(output)) continue;
      const Value values = terms.get(output.term, at.tile(), spread);
      const Reduction reduction = reduction_of(output);
      if (output.kind == Output::Kind::totals_down) {
        stacks_[i]->push(reduction.fold_rows(padded(at, values, spread, reduction), tiling_.rows), step,
                         first_slot);
      } else {
        components[output.operand].push_back(
            output.kind == Output::Kind::plain ? values : scan(at, i, values, step, first_slot));
      }
    }
    if (std::ranges::all_of(components, &std::vector<Value>::empty)) return;
    at.branch([&](const Tile& tile) {
      for (int operand = 0; operand < std::ssize(components); ++operand)
        if (!components[operand].empty()) store(tile, operand, interleave(components[operand]));
    });
  }

  /// A tile's running totals: its own, after those of the item's earlier tiles, after those of earlier items.
  Value scan(const Site& at, std::size_t index, Value values, Value step, Value first_slot) {
    const Output& output = nest_.outputs[index];
    const Reduction reduction = reduction_of(output);
    const bool goes_down = output.goes_down();
    const auto widen = [&](Value carry) {
      return at.tile().widen(carry, {!goes_down, goes_down}, per_element);
    };
    Team::Scanned scanned;
    if (goes_down) {
      values = reduction.scan_lanes(values, tiling_.rows, tiling_.width());
      scanned = {values, slice(values, values.lanes() - tiling_.width(), tiling_.width())};
    } else {
      scanned = team_.scan(reduction, values, tiling_.runs, tiling_.lanes);
      step = std::exchange(first_slot, number(0)) >> floor_log2(tiling_.chunk());
    }
    values = scanned.running;
    if (const std::optional<Stack>& stack = stacks_[index]) {
      values = after_subtrees(reduction, values, step, [&](Value level) {
        return widen(stack->subtree(scanned.totals.lanes(), level, first_slot));
      });
      stack->push(scanned.totals, step, first_slot);
    }
    if (output.carries == Term::none) return reduction.finish(values);

    const Value part = goes_down ? block_ : segment_;
    return reduction.finish(after_subtrees(reduction, values, part, [&](Value level) {
      const Value last = (part >> level << level) - 1;
      Cursor cursor = cursors_[output.carries];
      if (goes_down)
        return widen(Tile(one_row_, {last, at.window.row_end, at.window.column, at.window.column_end}, true)
                         .load(cursor));
      cursor.address = cursor.address + last * cursor.column_stride;
      return widen(at.tile().load(cursor));
    }));
  }

  void store(const Tile& tile, int operand, Value values, Value guard = {}) {
    Cursor cursor = cursors_[operand];
    if (cursor.operand.column == Stride::zero) {
      cursor.address = cursor.address + segment_ * cursor.column_stride;
      if (tiling_.team_size > 1) guard = guard ? guard & (team_.member() == 0) : team_.member() == 0;
    }
    tile.store(cursor, values, streams_to(operand), guard);
  }

  void store_block_totals(Value steps) {
    const Value block_end = select(block_ * arguments_.block_rows < row_end_, block_ + 1, 0);
    for (std::size_t i = 0; i < nest_.outputs.size(); ++i) {
      const Output& output = nest_.outputs[i];
      if (output.kind != Output::Kind::totals_down) continue;
      const auto store_totals = [&](Value column, int lanes, Value first_slot) {
        const Tile tile(one_row_, {block_, block_end, column, column_end_}, true);
        store(tile, output.operand, reduction_of(output).finish(stacks_[i]->total(lanes, steps, first_slot)));
      };
      if (!is_per_element(output)) {
        store_totals(column_begin_, 1, number(0));
        continue;
      }
      for_each_chunk(column_begin_, column_end_, [&](Value chunk_start) {
        store_totals(chunk_start + column_in_chunk(), tiling_.width(), chunk_start - column_begin_);
      });
    }
  }

  static Value padded(const Site& at, Value values, Spread spread, const Reduction& reduction) {
    const Value identity = reduction.identity(values.builder());
    return at.branch(std::array{values.type()},
                     [&](const Tile& tile, std::size_t) { return tile.pad(values, spread, identity); })[0];
  }

  Site site(Value row, Value column, Edge edge) const {
    return {tiling_, {row, row_end_, column, column_end_}, edge};
  }

  Value column_in_chunk() {
    if (tiling_.team_size == 1) return number(0);
    const Value member = team_.member();
    return convert((member & -warp_size) * tiling_.width() + (member & (warp_size - 1)) * tiling_.lanes,
                   int64);
  }

  void for_each_chunk(Value begin, Value end, const std::function<void(Value)>& body) {
    if (tiling_.is_single_chunk) {
      body(begin);
    } else {
      builder_.loop(begin, end, tiling_.chunk(), body);
    }
  }

  void for_each_tile(Terms& terms, Value row, bool stores, const TileBody& body) {
    Value begin = column_begin_, end = column_end_;
    const Value lead = stores ? columns_past_cache_line(row) : Value{};
    if (lead) {
      begin = begin - lead;
      end = select(end < arguments_.columns, end - lead, end);
    }
    for_each_chunk(begin, end, [&](Value chunk_start) {
      if (stores && tiling_.overlaps_last_tile)
        chunk_start = minimum(chunk_start, maximum(end - tiling_.chunk(), begin));
      const Site at{tiling_,
                    {row, row_end_, chunk_start + column_in_chunk(), end, static_cast<bool>(lead)},
                    tiling_.always_masks ? Edge::masked : Edge::either};
      if (tiling_.is_single_chunk) {
        body(at, terms, chunk_start);
        return;
      }
      const auto run = [&](Edge edge) {
        Terms inner = terms;
        body({tiling_, at.window, edge}, inner, chunk_start);
      };
      if (tiling_.splits_edges) {
        builder_.when(
            at.tile().is_whole(), [&] { run(Edge::whole); }, [&] { run(Edge::masked); },
            ir::Likelihood::likely);
      } else {
        run(at.edge);
      }
    });
  }

  /// A line that was just loaded is in the cache anyway.
  bool streams_to(int operand) const {
    return tiling_.streaming == Streaming::loads_and_stores && !nest_.loads(operand);
  }

  /// Streaming stores must fill whole cache lines, so tiles start this many columns early, if it can help.
  Value columns_past_cache_line(Value row) {
    if (std::ranges::any_of(stacks_, &std::optional<Stack>::has_value)) return {};
    for (const Output& output : nest_.outputs) {
      const Cursor& cursor = cursors_[output.operand];
      const int bytes = cursor.operand.element_bytes();
      if (streams_to(output.operand) && cursor.operand.column == Stride::unit &&
          cursor.operand.components == 1 && tiling_.lanes * bytes >= cache_line)
        return ((cursor.address + row * cursor.row_stride) & (cache_line - 1)) >> floor_log2(bytes);
    }
    return {};
  }

  const Nest& nest_;
  const Tiling& tiling_;
  /// For a block's totals, which are one row whatever the tile's height.
  Tiling one_row_;
  ir::Builder builder_;
  Team team_;
  Arguments arguments_;
  std::vector<Value> outer_extents_, outer_strides_, scalars_;
  std::vector<Cursor> cursors_;
  const Prefetcher prefetcher_{nest_, tiling_, cursors_};
  /// For each output that is combined over several tiles.
  std::vector<std::optional<Stack>> stacks_;
  /// The current item.
  Value segment_, block_, row_end_, column_begin_, column_end_;
};

template <class T>
void append(std::string& key, std::span<const T> items) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

}  // namespace

ir::Program schedule(const Nest& nest, const Tiling& tiling) { return Schedule(nest, tiling).build(); }

std::string key_of(const Nest& nest, const Tiling& tiling) {
  std::string key = "nest";
  append<std::size_t>(key, std::array<std::size_t, 5>{nest.outer_rank, nest.has_rows, nest.reuses_blocks,
                                                      nest.operands.size(), nest.terms.size()});
  append<Tiling>(key, {&tiling, 1});
  append<Operand>(key, nest.operands);
  append<Term>(key, nest.terms);
  append<Output>(key, nest.outputs);
  return key;
}

std::vector<std::uint64_t> leading_arguments(const Shape& shape, const Tiling& tiling,
                                             const Division& division) {
  const std::array words{shape[shape.size() - 2],
                         shape.back(),
                         division.block_rows,
                         division.segment_columns,
                         ceil_div(division.blocks, tiling.band),
                         division.segments,
                         division.items,
                         division.items_per_group};
  std::vector<std::uint64_t> arguments(std::from_range, words);
  arguments.insert(arguments.end(), shape.begin(), shape.end() - 2);
  return arguments;
}

}  // namespace twinfold::kernel
