// Cutting a nest up for a GPU's registers, warps and multiprocessors.
#include <algorithm>

#include "kernel/profile.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

/// The lanes of a 16-byte access, or 1 if an operand cannot be accessed so: a warp's runs then still
/// coalesce.
int vector_lanes(const Nest& nest, const Profile& profile, const Machine& machine) {
  const int lanes = machine.vector_bytes / profile.widest_operand;
  const bool can_vectorise = std::ranges::all_of(nest.operands, [&](const Operand& operand) {
    return operand.column == Stride::zero ||
           (operand.column == Stride::unit && operand.alignment >= lanes * itemsize(operand.dtype));
  });
  return can_vectorise ? lanes : 1;
}

/// The scalars that a thread loads for each element: those that change from row to row, or else the others.
int loaded_scalars(const Nest& nest, bool by_row) {
  int count = 0;
  for (int i = 0; i < std::ssize(nest.operands); ++i)
    if (const Operand& operand = nest.operands[i];
        nest.loads(i) && operand.column != Stride::zero && (operand.row != Stride::zero) == by_row)
      count += operand.components;
  return count;
}

/// The registers that a thread needs for one value in each of its columns.
int row_registers(const Tiling& tiling, const Profile& profile) {
  return tiling.width() * static_cast<int>(ceil_div(profile.widest_term, 4));
}

/// How many elements a reducing thread holds.
int reduction_tile(const Nest& nest, const Profile& profile, int lanes, std::int64_t columns) {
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
  Tiling tiling{.lanes = vector_lanes(nest, profile, machine), .is_gpu = true, .is_single_chunk = true};
  const bool reduces = profile.reduces_along || profile.reduces_down;
  const int tile = reduces ? reduction_tile(nest, profile, tiling.lanes, sizes.columns)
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
    const int held = loaded_scalars(nest, /*by_row=*/true) * row_registers(tiling, profile);
    if (profile.reduces_down && profile.cost <= tuning.cheap_cost && 3 * held <= tuning.data_registers)
      tiling.rows = std::max(tiling.rows, 2);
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

/// The lowest levels of the stacks take the registers that the tile leaves, and the next ones the group's
/// scratch.
void place_stacks(const Nest& nest, const Profile& profile, const Machine& machine, Tiling& tiling) {
  const GpuTuning& tuning = gpu_tuning;
  tiling.stack_levels = tuning.stack_levels;
  tiling.stack_columns = tiling.width();
  const int row = row_registers(tiling, profile);
  int spare = tuning.data_registers - loaded_scalars(nest, /*by_row=*/true) * row * tiling.rows;
  const int columns = loaded_scalars(nest, /*by_row=*/false) * row;
  tiling.holds_columns = columns > 0 && columns <= spare;
  if (tiling.holds_columns) spare -= columns;

  const int level = static_cast<int>(std::ranges::count_if(nest.outputs, &Output::goes_down)) * row;
  tiling.register_levels = static_cast<std::uint8_t>(std::clamp(spare / level, 0, tuning.register_levels));
  const int threads = tiling.resident_groups * tiling.teams * tiling.team_size;
  const auto scratch = static_cast<int>(machine.group_scratch_bytes * tuning.stack_scratch_share);
  tiling.group_levels = static_cast<std::uint8_t>(
      std::min(scratch / (threads * level * 4), tiling.stack_levels - tiling.register_levels));
}

/// The rows in a block that is reduced down, given how many teams work across each.
std::int64_t block_rows(const Tiling& tiling, std::int64_t rows, std::int64_t teams, bool fills_registers,
                        const Machine& machine) {
  const GpuTuning& tuning = gpu_tuning;
  const std::int64_t least = fit(rows, tiling.rows, tuning.least_block_rows),
                     most = tiling.rows << (tiling.stack_levels - 1);
  if (!fills_registers) {
    const std::int64_t threads = std::int64_t{tuning.saturating_threads} * machine.processors;
    return fit(ceil_div(rows, ceil_div(threads, teams * tiling.team_size)), least, most);
  }
  // Few teams run at once, in waves. Long blocks have fewer partial results, but may leave the last wave half
  // empty.
  const std::int64_t places = std::int64_t{machine.processors} * tiling.resident_groups * tiling.teams;
  const auto loss = [&](std::int64_t length) {
    const std::int64_t waves = ceil_div(teams * ceil_div(rows, length), places);
    return tuning.partial_result_rows / static_cast<double>(length) +
           tuning.idle_weight * static_cast<double>(waves * places * length) /
               static_cast<double>(teams * rows);
  };
  std::int64_t best = least;
  for (std::int64_t length = 2 * least; length <= most; length *= 2)
    if (loss(length) < loss(best)) best = length;
  return best;
}

}  // namespace

Cut cut_for_gpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine) {
  Cut cut{tile_for_gpu(nest, profile, sizes, has_whole_rows, machine), {}};
  auto& [tiling, division] = cut;
  division.segment_columns = tiling.is_segmented ? tiling.chunk() : sizes.columns;
  division.block_rows = tiling.rows;
  division.items_per_group = tiling.teams;
  if (profile.reduces_down) {
    place_stacks(nest, profile, machine, tiling);
    if (sizes.outer * sizes.rows * sizes.columns > machine.cache_bytes / std::max(profile.bytes, 1))
      tiling.streaming = Streaming::loads;
    const std::int64_t teams = sizes.outer * ceil_div(sizes.columns, division.segment_columns);
    division.block_rows = block_rows(tiling, sizes.rows, teams, profile.reduces_along, machine);
  }
  return cut;
}

}  // namespace twinfold::kernel
