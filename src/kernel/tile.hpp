// Moving one thread's tile between memory and lanes.
#pragma once

#include <vector>

#include "ir/builder.hpp"
#include "kernel/nest.hpp"
#include "kernel/tiling.hpp"

namespace twinfold::kernel {

/// The directions along which a value changes. It has lanes for those alone, row by row.
struct Spread {
  bool by_row = false;
  bool by_column = false;

  friend bool operator==(Spread, Spread) = default;
  friend Spread operator|(Spread a, Spread b) { return {a.by_row || b.by_row, a.by_column || b.by_column}; }
};

inline Spread spread_of(const Operand& operand) {
  return {operand.row != Stride::zero, operand.column != Stride::zero};
}

/// An operand, with the address of its row 0, column 0.
struct Cursor {
  Operand operand;
  ir::Value address;
  ir::Value row_stride;
  ir::Value column_stride;
};

/// Where a tile lies. What is outside [0, row_end) x [0, column_end) is masked off.
struct Window {
  ir::Value row;
  ir::Value row_end;
  ir::Value column;
  ir::Value column_end;
  /// Columns may start below 0, so that stores fall on cache lines.
  bool may_start_early = false;
};

class Tile {
 public:
  /// Without `is_masked`, the tile must be whole.
  Tile(const Tiling& tiling, const Window& window, bool is_masked)
      : tiling_(tiling), window_(window), is_masked_(is_masked) {}

  int lanes(Spread spread) const;
  /// Repeats the lanes of a value along the directions that `to` adds.
  ir::Value widen(ir::Value x, Spread from, Spread to) const;

  ir::Value is_whole() const;
  /// `x` with `padding` in the lanes that are outside.
  ir::Value pad(ir::Value x, Spread spread, ir::Value padding) const;

  /// An element's components are in adjacent lanes.
  ir::Value load(const Cursor& cursor) const;
  /// Loads with the spread `to`, where `detour` has the bytes by which to move each element, or a mask.
  ir::Value fetch(const Cursor& cursor, Spread to, ir::Value detour, Spread from) const;
  /// Only threads for which `guard` holds store, if it is given.
  void store(const Cursor& cursor, ir::Value values, bool streams, ir::Value guard = {}) const;
  /// The address of each element, wrapped into an integer dtype.
  ir::Value addresses(const Cursor& cursor, DType dtype = int64) const;
  /// Asks for the memory that lies so many bytes beyond some of a CPU tile's rows.
  void prefetch(const Cursor& cursor, ir::Value distance, int first_row, int end_row) const;

 private:
  /// Elements at a constant stride, which one instruction accesses.
  struct Run {
    ir::Value address;
    Stride kind;
    ir::Value stride;
    int lanes;
    ir::Value mask;
    /// If a store should go by it and not by the mask, how many of the leading lanes are kept, or more if all
    /// are.
    ir::Value inside{};
  };

  /// `fetch` for any detour.
  ir::Value fetch_lanes(Cursor cursor, Spread to, ir::Value detour, Spread from) const;
  /// How far a run starts from the tile's first column.
  int run_offset(int run) const;
  /// These masks have a lane for each component.
  ir::Value row_mask(int components = 1) const;
  /// Those from the tile's first on that are inside, in a row of the tile or, if that is negative, in any
  /// row.
  ir::Value columns_inside(int row) const;
  /// For `lanes` columns from `offset` on, in such a row.
  ir::Value column_mask(int row, int offset, int lanes, int components = 1) const;
  bool goes_down(const Operand& operand) const;
  /// From lanes that go down the rows to lanes that go along them, or with `back` the reverse.
  ir::Value turn(ir::Value x, bool back) const;
  std::vector<Run> runs(const Cursor& cursor) const;
  /// A CPU moves strided elements sooner one by one than by a gather or a scatter.
  std::vector<Run> pieces_of(const Run& run) const;
  ir::Access access(const Operand& operand, const Run& run) const;

  const Tiling& tiling_;
  Window window_;
  bool is_masked_;
};

}  // namespace twinfold::kernel
