#include "kernel/tiling.hpp"

#include <algorithm>

#include "core/bits.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

/// What the choices below depend on, for one element.
struct Profile {
  int cost = 0;
  /// Of the terms that are computed once for a row.
  int row_cost = 0;
  int bytes = 0;
  int loaded_bytes = 0;
  int widest_term = 1;
  int widest_operand = 1;
  int components = 1;
  /// Operands that are moved an element at a time, unless the tile is turned; and those that are even so.
  int strided = 0;
  int scattered = 0;
  bool reduces_along = false;
  bool reduces_down = false;
  bool transposes = false;
};

Profile profile_of(const Nest& nest) {
  Profile profile;
  std::vector<bool> has_memory(nest.operands.size(), true);
  std::vector<bool> by_column;
  for (const Term& term : nest.terms) {
    const auto is_by_column = [&](int input) { return input != Term::none && by_column[input]; };
    const bool varies = std::ranges::any_of(term.inputs, is_by_column) ||
                        (term.has_operand() && nest.operands[term.source].column != Stride::zero);
    by_column.push_back(varies && term.kind != Term::Kind::reduce);
    (varies ? profile.cost : profile.row_cost) += term.cost();
    profile.widest_term =
        std::max(profile.widest_term, itemsize(term.dtype == float16 ? float32 : term.dtype));
    profile.reduces_along |= term.kind == Term::Kind::reduce;
    if (term.kind == Term::Kind::fetch ||
        (term.kind == Term::Kind::load && nest.operands[term.source].column != Stride::zero))
      profile.loaded_bytes += itemsize(term.dtype);
    if (term.kind == Term::Kind::position) has_memory[term.source] = false;
    if (term.kind == Term::Kind::fetch && nest.operands[term.source].column == Stride::zero) {
      ++profile.strided;
      ++profile.scattered;
    }
  }
  for (std::size_t i = 0; i < nest.operands.size(); ++i) {
    const Operand& operand = nest.operands[i];
    if (operand.column == Stride::zero) continue;
    profile.components = std::max<int>(profile.components, operand.components);
    if (operand.column == Stride::any && has_memory[i]) {
      ++profile.strided;
      profile.scattered += operand.is_transposed() ? 0 : 1;
    }
    profile.bytes += operand.element_bytes();
    profile.widest_operand = std::max(profile.widest_operand, itemsize(operand.dtype));
    profile.transposes |= operand.is_transposed();
  }
  profile.reduces_along |= std::ranges::count(nest.outputs, Output::Kind::scan_along, &Output::kind) != 0;
  profile.reduces_down = std::ranges::any_of(nest.outputs, &Output::goes_down);
  return profile;
}

/// `wanted` rounded up to a power of two, within limits that are powers of two.
int fit(std::int64_t wanted, std::int64_t least, std::int64_t most) {
  return static_cast<int>(std::max(least, std::min(ceil_pow2(wanted), most)));
}

void count_items(Cut& cut, const Sizes& sizes) {
  Division& division = cut.division;
  division.blocks = ceil_div(sizes.rows, division.block_rows);
  division.segments = ceil_div(sizes.columns, division.segment_columns);
  const std::int64_t bands = ceil_div(division.blocks, cut.tiling.band);
  division.items = sizes.outer * bands * cut.tiling.band * division.segments;
}

Tiling tile_for_cpu(const Nest& nest, const Profile& profile, const Sizes& sizes, const Machine& machine) {
  const CpuTuning& tuning = cpu_tuning;
  const int native = machine.vector_bytes / profile.widest_term;
  const bool reduces = profile.reduces_along || profile.reduces_down;
  const bool is_cheap = profile.cost <= tuning.cheap_cost;
  const bool is_crowded = profile.cost + profile.row_cost > tuning.crowded_cost ||
                          std::ssize(nest.operands) > tuning.crowded_operands;
  const int vectors =
      reduces && is_cheap ? tuning.reduction_vectors : tuning.map_vectors / (is_crowded ? 2 : 1);
  const int most = profile.strided == 0
                       ? 1024
                       : fit(floor_pow2(ceil_div(tuning.strided_elements, profile.strided)), 8, 64);
  const int tile = std::min(fit(vectors / ceil_pow2(profile.components), 1, vectors) * native, most);

  Tiling tiling{.register_bytes = static_cast<std::uint8_t>(machine.vector_bytes)};
  if (profile.transposes && !reduces && sizes.rows * sizes.columns >= tuning.least_turned_elements &&
      std::min(sizes.rows, sizes.columns) >= 8) {
    tiling.rows = tiling.lanes = std::min(native, profile.scattered > 1                ? 4
                                                  : is_cheap && profile.scattered == 0 ? 16
                                                                                       : 8);
  } else {
    const bool takes_rows = reduces && nest.has_rows && (profile.reduces_down || sizes.rows >= 4);
    const int longest = takes_rows && (is_cheap || profile.reduces_down)
                            ? std::clamp(native, tile / tuning.tile_rows, tile)
                            : tile;
    tiling.is_single_chunk = nest.has_rows && sizes.columns <= longest;
    tiling.lanes =
        tiling.is_single_chunk ? fit(sizes.columns, std::min({native, 16, longest}), longest) : longest;
    tiling.always_masks = tiling.is_single_chunk && sizes.columns != tiling.lanes;
    tiling.rows = takes_rows ? std::min(tile / tiling.lanes, 16) : 1;
  }
  tiling.splits_edges = is_cheap && !tiling.is_single_chunk && profile.components == 1;
  const double bytes = static_cast<double>(sizes.outer * sizes.rows * sizes.columns) * profile.bytes;
  tiling.streams =
      !tiling.is_single_chunk && bytes > tuning.streaming_share * static_cast<double>(machine.cache_bytes);

  const bool has_long_passes = tiling.rows > 1 && nest.has_element_outputs() &&
                               sizes.columns * profile.widest_operand >= 2 * tuning.prefetch_bytes;
  tiling.prefetch_bytes = tiling.streams && !has_long_passes ? tuning.prefetch_bytes : 0;
  return tiling;
}

Cut cut_for_cpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine) {
  const CpuTuning& tuning = cpu_tuning;
  Cut cut{tile_for_cpu(nest, profile, sizes, machine), {}};
  auto& [tiling, division] = cut;

  const double operations = 1.0 * std::max(profile.cost, 1) * profile.widest_term / machine.vector_bytes +
                            profile.row_cost / static_cast<double>(tiling.rows * sizes.columns);
  const double element_ns = profile.bytes / tuning.bytes_per_ns + operations / tuning.operations_per_ns;
  const std::int64_t elements = sizes.outer * sizes.rows * sizes.columns;
  const bool is_long = static_cast<double>(elements) * element_ns > tuning.parallel_ns;
  // Long runs suit the hardware's prefetchers, so a large job gets larger groups.
  const std::int64_t grain = std::max({floor_pow2(static_cast<std::int64_t>(tuning.group_ns / element_ns)),
                                       floor_pow2(elements / (std::int64_t{32} * machine.processors)),
                                       std::int64_t{tiling.chunk()}});
  const std::int64_t item =
      nest.reuses_blocks ? std::min<std::int64_t>(grain, tuning.reused_elements) : grain;
  division.is_parallel = is_long;

  tiling.is_segmented = !has_whole_rows && !tiling.is_single_chunk;
  const bool tiles_squares = tiling.rows > 1 && !profile.reduces_along && !profile.reduces_down;
  division.segment_columns = !tiling.is_segmented   ? sizes.columns
                             : profile.reduces_down ? tuning.column_segment
                             : tiles_squares        ? tuning.transpose_side
                             : is_long              ? item
                                                    : std::max(sizes.columns, item);
  const std::int64_t row_elements = std::min(division.segment_columns, sizes.columns);
  division.block_rows = std::max<std::int64_t>(floor_pow2(item / row_elements), tiling.rows);
  if (tiles_squares) division.block_rows = tuning.transpose_side;
  if (profile.reduces_down) {
    tiling.stack_levels = tuning.stack_levels;
    tiling.stack_columns = tiling.is_single_chunk ? tiling.lanes
                           : row_elements <= tuning.column_segment
                               ? tuning.column_segment
                               : static_cast<int>(tuning.widest_fused_row);
    const std::int64_t most = std::int64_t{tiling.rows} << (tuning.stack_levels - 1);
    division.block_rows = is_long ? fit(division.block_rows, 64, most) : most;
  }
  count_items(cut, sizes);
  division.items_per_group = ceil_div(grain, std::min(division.block_rows, sizes.rows) * row_elements);
  return cut;
}

/// The lanes of a 16-byte access, or 1 if an operand cannot be accessed so: a warp's runs then still
/// coalesce.
int gpu_lanes(const Nest& nest, const Profile& profile, const Machine& machine) {
  const int lanes = machine.vector_bytes / profile.widest_operand;
  const bool can_vectorise = std::ranges::all_of(nest.operands, [&](const Operand& operand) {
    return operand.column == Stride::zero ||
           (operand.column == Stride::unit && operand.alignment >= lanes * itemsize(operand.dtype));
  });
  return can_vectorise ? lanes : 1;
}

/// How many elements a reducing thread holds.
int gpu_reduction_tile(const Nest& nest, const Profile& profile, int lanes, std::int64_t columns) {
  const auto is_held = [&](const Operand& operand) {
    return operand.column != Stride::zero && (operand.row != Stride::zero || !nest.has_rows);
  };
  int held = 0;
  for (const Operand& operand : nest.operands) held += is_held(operand) ? operand.components : 0;
  const int most = gpu_tuning.reduction_bytes / std::max(profile.widest_term, 4);
  const bool is_halved = !profile.reduces_down &&
                         columns <= most / 2 * (lanes == 1 ? gpu_tuning.largest_team : gpu_tuning.group_size);
  const int elements = is_halved ? most / 2 : most;
  return fit(elements / ceil_pow2(ceil_div(std::max(held, 1), 2)), 4,
             profile.cost > 4 * gpu_tuning.cheap_cost ? 8 : 32);
}

Tiling tile_for_gpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                    const Machine& machine) {
  const GpuTuning& tuning = gpu_tuning;
  Tiling tiling{.lanes = gpu_lanes(nest, profile, machine), .is_gpu = true, .is_single_chunk = true};
  const bool reduces = profile.reduces_along || profile.reduces_down;
  const int tile = reduces ? gpu_reduction_tile(nest, profile, tiling.lanes, sizes.columns)
                   : profile.cost > tuning.cheap_cost
                       ? 4
                       : fit(tuning.map_bytes / std::max(profile.loaded_bytes, 1), 4, 16);
  if (reduces) tiling.lanes = std::min(tiling.lanes, tile);
  const int runs = std::max(tile / tiling.lanes, 1);
  const std::int64_t row_runs = ceil_pow2(ceil_div(sizes.columns, tiling.lanes));

  if (profile.transposes && !reduces) {
    tiling.turns_in_warp = true;
    tiling.lanes = 1;
    tiling.rows = tuning.turn_rows / (profile.widest_term == 8 || profile.cost > tuning.cheap_cost ? 2 : 1);
    tiling.team_size = warp_size;
    tiling.band = tuning.turn_band;
  } else if (!profile.reduces_along) {
    tiling.team_size = nest.has_rows ? fit(row_runs, 1, warp_size) : tuning.group_size;
    tiling.runs = !nest.has_rows ? runs : profile.reduces_down ? 1 : fit(row_runs / warp_size, 1, runs);
    tiling.rows = nest.has_rows ? std::min(runs / tiling.runs, 16) : 1;
  } else if (row_runs > std::int64_t{runs} * tuning.largest_team && !profile.reduces_down) {
    tiling.team_size = tuning.group_size;
    tiling.runs = runs;
    tiling.is_single_chunk = !has_whole_rows;
  } else {
    // Folding several rows in registers spares the stack of a reduction down the rows.
    const int fold_rows = tiling.lanes == 1 ? tuning.fold_rows / 2 : tuning.fold_rows;
    const int preferred_runs = profile.reduces_down ? std::max(runs / fold_rows, 1) : runs;
    const bool is_wide = profile.reduces_down || row_runs > std::int64_t{runs / 2} * tuning.group_size;
    tiling.team_size = fit(row_runs / preferred_runs, std::min<std::int64_t>(row_runs, warp_size),
                           is_wide ? tuning.largest_team : tuning.group_size);
    tiling.runs = static_cast<int>(row_runs / tiling.team_size);
    tiling.rows = nest.has_rows ? fit(runs / tiling.runs, 1, 8) : 1;
  }
  const bool uses_barriers = profile.reduces_along && tiling.team_size > warp_size;
  tiling.teams = uses_barriers ? 1 : tuning.group_size / tiling.team_size;
  const bool is_light = profile.reduces_along && !profile.reduces_down && tiling.lanes > 1 &&
                        tiling.rows * tiling.width() * profile.widest_term <= tuning.reduction_bytes / 2 &&
                        profile.cost <= 2 * tuning.cheap_cost;
  tiling.resident_groups = std::max((is_light ? tuning.light_resident_threads : tuning.resident_threads) /
                                        (tiling.teams * tiling.team_size),
                                    1);
  tiling.is_segmented =
      !nest.has_rows ? !has_whole_rows : tiling.is_single_chunk && sizes.columns > tiling.chunk();
  tiling.is_single_step = !profile.reduces_down;
  tiling.has_whole_runs = tiling.lanes == 1 || (nest.has_rows && sizes.columns % tiling.lanes == 0);
  tiling.always_masks =
      tiling.turns_in_warp || (tiling.has_whole_runs && !tiling.is_segmented && tiling.is_single_chunk);
  return tiling;
}

Cut cut_for_gpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine) {
  const GpuTuning& tuning = gpu_tuning;
  Cut cut{tile_for_gpu(nest, profile, sizes, has_whole_rows, machine), {}};
  auto& [tiling, division] = cut;
  division.segment_columns = tiling.is_segmented ? tiling.chunk() : sizes.columns;
  division.block_rows = tiling.rows;
  division.items_per_group = tiling.teams;
  if (profile.reduces_down) {
    tiling.stack_levels = tuning.stack_levels;
    tiling.stack_columns = tiling.width();
    const auto stacks = std::ranges::count_if(nest.outputs, &Output::goes_down);
    tiling.register_levels = std::min<int>(
        tuning.stack_registers / (stacks * tiling.width() * ceil_div(profile.widest_term, 4)), 4);

    const std::int64_t across =
        sizes.outer * ceil_div(sizes.columns, division.segment_columns) * tiling.team_size;
    const std::int64_t blocks =
        ceil_div(std::int64_t{tuning.saturating_threads} * machine.processors, across);
    const std::int64_t least = fit(sizes.rows, tiling.rows, tuning.least_block_rows);
    division.block_rows = fit(ceil_div(sizes.rows, blocks), least, tiling.rows << (tuning.stack_levels - 1));
  }
  count_items(cut, sizes);
  return cut;
}

}  // namespace

Cut cut(const Nest& nest, const Sizes& sizes, bool may_split_rows, const Machine& machine) {
  const Profile profile = profile_of(nest);
  const bool has_whole_rows = profile.reduces_along && !may_split_rows;
  return (machine.is_gpu ? cut_for_gpu : cut_for_cpu)(nest, profile, sizes, has_whole_rows, machine);
}

int narrow_limit(const Machine& machine) {
  return machine.is_gpu ? gpu_tuning.narrow_limit : cpu_tuning.narrow_limit;
}

std::int64_t widest_fused_row(int widest_itemsize, const Machine& machine) {
  if (!machine.is_gpu) return cpu_tuning.widest_fused_row;
  return std::int64_t{gpu_tuning.largest_team} * gpu_tuning.reduction_bytes / std::max(widest_itemsize, 4);
}

bool prefers_whole_rows(std::int64_t rows, std::int64_t columns, const Machine& machine) {
  return columns <= widest_fused_row(4, machine) || rows >= std::int64_t{4} * machine.processors;
}

}  // namespace twinfold::kernel
