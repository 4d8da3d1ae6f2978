#include "kernel/prefetch.hpp"

#include "core/bits.hpp"

namespace twinfold::kernel {

// Some processors do not learn from masked accesses what to fetch next, and short rows have no others.
void Prefetcher::before_step(const Tile& tile) const {
  if (!tiling_.is_single_chunk || tiling_.prefetch_bytes == 0) return;
  for (const Cursor& cursor : cursors_) {
    const std::int64_t rows =
        ceil_div(tiling_.prefetch_bytes, tiling_.lanes * cursor.operand.element_bytes());
    if (cursor.operand.row != Stride::zero) tile.prefetch(cursor, cursor.row_stride * rows, 0, tiling_.rows);
  }
}

void Prefetcher::in_first_reduction(const Site& at) const {
  next_rows(at, 0, rows_of_first_pass());
  if (tiling_.is_single_chunk || tiling_.prefetch_bytes == 0) return;
  for (int operand = 0; operand < std::ssize(cursors_); ++operand) {
    const Cursor& cursor = cursors_[operand];
    if (nest_.loads(operand))
      at.tile().prefetch(cursor, cursor.address.builder().constant(int64, tiling_.prefetch_bytes), 0,
                         tiling_.rows);
  }
}

void Prefetcher::in_last_pass(const Site& at, bool follows_reduction) const {
  if (follows_reduction || tiling_.stack_levels > 0)
    next_rows(at, follows_reduction ? rows_of_first_pass() : 0, tiling_.rows);
}

// Several passes over the same rows would leave the memory idle, so the last asks for the next step's. The
// first takes half of that job, unless it asks for its own.
int Prefetcher::rows_of_first_pass() const { return tiling_.prefetch_bytes > 0 ? 0 : tiling_.rows / 2; }

void Prefetcher::next_rows(const Site& at, int first_row, int end_row) const {
  if (tiling_.streaming == Streaming::none || tiling_.is_gpu) return;
  for (int operand = 0; operand < std::ssize(cursors_); ++operand) {
    const Cursor& cursor = cursors_[operand];
    if (nest_.loads(operand) && cursor.operand.row != Stride::zero)
      at.tile().prefetch(cursor, cursor.row_stride * tiling_.rows, first_row, end_row);
  }
}

}  // namespace twinfold::kernel
