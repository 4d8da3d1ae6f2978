// Cutting a nest up for a CPU's vectors, caches and threads.
#include <algorithm>

#include "kernel/profile.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

/// Whether doing a tile's work twice would do no harm.
bool can_repeat(const Nest& nest) {
  return std::ranges::all_of(nest.outputs, [&](const Output& output) {
    return output.kind == Output::Kind::plain && !nest.loads(output.operand);
  });
}

/// A line that two rows share is written in parts, which stalls the streaming stores around it.
bool stores_mostly_whole_lines(const Nest& nest, std::int64_t columns) {
  return std::ranges::all_of(nest.outputs, [&](const Output& output) {
    const Operand& operand = nest.operands[output.operand];
    const std::int64_t row_bytes = columns * operand.element_bytes();
    return operand.column != Stride::unit || row_bytes % cache_line == 0 ||
           row_bytes >= cpu_tuning.least_streamed_row_bytes;
  });
}

Tiling tile_for_cpu(const Nest& nest, const Profile& profile, const Sizes& sizes, const Machine& machine) {
  const CpuTuning& tuning = cpu_tuning;
  const int native = machine.vector_bytes / profile.widest_lane;
  const bool reduces = profile.reduces_along || profile.reduces_down;
  const bool is_cheap = profile.cost <= tuning.cheap_cost;
  const bool is_crowded = profile.cost + profile.row_cost > tuning.crowded_cost ||
                          std::ssize(nest.operands) > tuning.crowded_operands;
  const int vectors =
      reduces && is_cheap ? tuning.reduction_vectors : tuning.map_vectors / (is_crowded ? 2 : 1);
  const auto exceeds = [&](double share) {
    return static_cast<double>(sizes.outer * sizes.rows * sizes.columns) * profile.bytes >
           share * static_cast<double>(machine.cache_bytes);
  };
  const bool outgrows_cache = exceeds(reduces ? tuning.prefetching_share : tuning.streaming_share);
  const bool streams_one_row = outgrows_cache && reduces && !nest.has_rows && profile.loaded_bytes > 0;
  const int most = profile.strided > 0
                       ? fit(floor_pow2(ceil_div(tuning.strided_elements, profile.strided)), 8, 64)
                   : streams_one_row ? fit(tuning.streamed_tile_bytes / profile.loaded_bytes, native, 1024)
                                     : 1024;
  const int tile = std::min(fit(vectors / ceil_pow2(profile.components), 1, vectors) * native, most);

  Tiling tiling{.register_bytes = static_cast<std::uint8_t>(machine.vector_bytes)};
  bool has_short_rows = false;
  if (profile.transposes && !reduces && sizes.rows * sizes.columns >= tuning.least_turned_elements &&
      std::min(sizes.rows, sizes.columns) >= 8) {
    const int side = profile.scattered > 1 ? 4 : is_cheap && profile.scattered == 0 ? 16 : 8;
    tiling.rows = tiling.lanes =
        fit(floor_pow2(std::min(sizes.rows, sizes.columns)), 1, std::min(native, side));
  } else {
    const bool takes_rows = reduces && nest.has_rows && (profile.reduces_down || sizes.rows >= 4);
    const int longest = takes_rows && (is_cheap || profile.reduces_down)
                            ? std::clamp(native, tile / tuning.tile_rows, tile)
                            : tile;
    tiling.is_single_chunk = has_short_rows = nest.has_rows && sizes.columns <= longest;
    tiling.lanes =
        tiling.is_single_chunk ? fit(sizes.columns, std::min({native, 16, longest}), longest) : longest;
    tiling.always_masks = tiling.is_single_chunk && sizes.columns != tiling.lanes;
    tiling.rows = takes_rows ? std::min(tile / tiling.lanes, 16) : 1;
    // Without AVX-512, two whole tiles that overlap cost less than one that is masked.
    if (tiling.always_masks && is_cheap && !reduces && machine.vector_bytes < 64 && sizes.columns >= 8 &&
        can_repeat(nest)) {
      tiling.lanes = static_cast<int>(floor_pow2(sizes.columns));
      tiling.is_single_chunk = tiling.always_masks = false;
    }
  }
  tiling.splits_edges = is_cheap && !tiling.is_single_chunk && profile.components == 1;
  const bool streams = outgrows_cache && !has_short_rows;
  const bool streams_stores = streams && exceeds(tuning.streaming_share) &&
                              (!nest.has_rows || stores_mostly_whole_lines(nest, sizes.columns));
  if (streams) tiling.streaming = streams_stores ? Streaming::loads_and_stores : Streaming::loads;

  // AVX2 masks narrow lanes by a loop. Streaming stores must stay on their cache lines.
  tiling.overlaps_last_tile = nest.has_rows && !tiling.is_single_chunk && !streams_stores && can_repeat(nest);
  const bool has_long_passes = tiling.rows > 1 && nest.has_element_outputs() &&
                               sizes.columns * profile.widest_operand >= 2 * tuning.prefetch_bytes;
  if (streams && !has_long_passes)
    tiling.prefetch_bytes = streams_one_row ? tuning.one_row_prefetch_bytes : tuning.prefetch_bytes;
  // A block that is read again and again is mostly in the cache.
  if (has_short_rows && (tiling.always_masks || !nest.reuses_blocks))
    tiling.prefetch_bytes = tuning.short_rows_prefetch_bytes;
  return tiling;
}

}  // namespace

Cut cut_for_cpu(const Nest& nest, const Profile& profile, const Sizes& sizes, bool has_whole_rows,
                const Machine& machine) {
  const CpuTuning& tuning = cpu_tuning;
  Cut cut{tile_for_cpu(nest, profile, sizes, machine), {}};
  auto& [tiling, division] = cut;

  const double operations = 1.0 * std::max(profile.cost, 1) * profile.widest_lane / machine.vector_bytes +
                            profile.row_cost / static_cast<double>(tiling.rows * sizes.columns);
  const double element_ns = profile.bytes / tuning.bytes_per_ns + operations / tuning.operations_per_ns;
  const std::int64_t elements = sizes.outer * sizes.rows * sizes.columns;
  const double work_ns = static_cast<double>(elements) * element_ns;
  // A scan in parts reads everything twice.
  const bool scans = std::ranges::any_of(nest.outputs, &Output::scans);
  division.is_shared = machine.processors > 1 && work_ns > (scans ? tuning.parallel_ns : tuning.shared_ns);
  division.is_parallel = work_ns > tuning.parallel_ns;
  // Long runs suit the hardware's prefetchers, so a large job gets larger groups.
  const std::int64_t grain = std::max({floor_pow2(static_cast<std::int64_t>(tuning.group_ns / element_ns)),
                                       floor_pow2(elements / (std::int64_t{32} * machine.processors)),
                                       std::int64_t{tiling.chunk()}});
  const std::int64_t item =
      nest.reuses_blocks ? std::min<std::int64_t>(grain, tuning.reused_elements) : grain;

  tiling.is_segmented = !has_whole_rows && !tiling.is_single_chunk;
  const bool tiles_squares = tiling.rows > 1 && !profile.reduces_along && !profile.reduces_down;
  division.segment_columns = !tiling.is_segmented   ? sizes.columns
                             : profile.reduces_down ? tuning.column_segment
                             : tiles_squares        ? tuning.transpose_side
                             : division.is_shared   ? item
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
    division.block_rows = division.is_shared ? fit(division.block_rows, 64, most) : most;
  }
  division.items_per_group = ceil_div(grain, std::min(division.block_rows, sizes.rows) * row_elements);
  return cut;
}

}  // namespace twinfold::kernel
