// One pass of a stable radix sort along rows.
//
// A row is cut into tiles. One kernel counts each tile's digits into a table of rows x digits x tiles. Given
// that table's running sums along each row, a second kernel moves the elements to their places.
#pragma once

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

struct RadixPass {
  /// Whether each key's first position travels with it, and whether an earlier pass has stored that.
  enum class Payload : std::uint8_t { none, made, carried };

  DType dtype = bool_;
  DType position_dtype = int64;
  Payload payload = Payload::none;
  bool moves_keys = true;
  bool only_counts = false;
  /// A CPU's tile is a whole row, which it counts for itself. There is no table.
  bool counts_itself = false;
  /// 0 on a CPU.
  std::uint8_t warps = 0;

  int digit_bits() const { return dtype == bool_ ? 1 : warps == 0 ? 8 : 4; }
};

/// The kernels' words, in their order. See `sort_key` for `flip`.
struct RadixArguments {
  std::int64_t length, tiles, tile_length, shift, flip;
  const std::byte *keys, *payload, *table, *moved_keys, *moved_payload;
};

/// Sets `pass.warps`, and gives the length of a tile.
std::int64_t tile_radix(RadixPass& pass, std::int64_t length, const Machine& machine);

ir::Program schedule(const RadixPass& pass);

}  // namespace twinfold::kernel
