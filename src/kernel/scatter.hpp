// Writing the rows of a dense matrix to computed places, so that the last row for a place wins.
#pragma once

#include <limits>

#include "core/machine.hpp"
#include "ir/program.hpp"

namespace twinfold::kernel {

struct Scatter {
  enum class Order : std::uint8_t {
    by_row,   ///< the list has each row's place, as an int64, and no two are equal
    by_page,  ///< they may be. Each of a CPU's groups reads the whole list, and writes its own pages in order
    by_place,  ///< the list has each place's row, as an int32, or -1
  };

  enum class Columns : std::uint8_t {
    one,
    adjacent,
    listed,  ///< by their offsets, as int64
  };

  /// An unsigned one, of the elements' size.
  DType dtype = uint8;
  Order order = Order::by_row;
  Columns columns = Columns::one;
  bool is_gpu = false;

  /// What a group takes, unless it goes by page: elements on a GPU, and rows on a CPU.
  static constexpr int group_share = 256;
  /// On a GPU, the place of a row that is not written.
  static constexpr std::int64_t skipped = std::numeric_limits<std::int64_t>::min();
  /// For each group that goes by page, to take the elements that are not its own.
  static constexpr int spare_bytes = 128;
};

/// The kernel's words, in their order. An element goes to `target`, plus its row's place times `step_bytes`,
/// plus its column's offset.
struct ScatterArguments {
  std::int64_t entries, columns, groups, step_bytes, lowest_place, row_bytes;
  const std::byte *target, *list, *column_offsets, *values, *spare;
};

ir::Program schedule(const Scatter& scatter);

/// Turns a list of each row's place into a table of each place's last row, on a GPU. The table starts as -1.
///
/// The list is read once for each window of the table, since atomics are quick only within the cache.
struct Claim {
  static constexpr int group_share = 1024;
};

struct ClaimArguments {
  std::int64_t rows, groups_per_window, lowest_place, window;
  const std::byte *list, *table;
};

/// How many places a window has.
std::int64_t claim_window(std::int64_t places, const Machine& machine);

ir::Program schedule(const Claim& claim);

}  // namespace twinfold::kernel
