#include "kernel/tile.hpp"

#include <numeric>
#include <ranges>

#include "core/bits.hpp"
#include "kernel/memory.hpp"

namespace twinfold::kernel {

using ir::Value;

namespace {

Value reverse(Value x) { return slice(x, x.lanes() - 1, x.lanes(), -1); }

/// Turns rows of `width` lanes into columns. Each round moves the even lanes ahead of the odd ones, which
/// costs one permutation for each register.
Value transpose(Value x, int width) {
  const int half = x.lanes() / 2;
  for (; width > 1; width /= 2)
    x = shuffle(x, x.lanes(), [&](int lane) { return lane % half * 2 + lane / half; });
  return x;
}

Value swap_bytes(Value x) { return bitcast(byte_swap(bitcast(x, unsigned_like(x.dtype()))), x.dtype()); }

Value both(Value a, Value b) { return a && b ? a & b : a ? a : b; }

/// Every `step`-th element from an address on. Nothing beyond the first and the last is read.
Value load_spaced(ir::Type type, Value address, int step) {
  const int bytes = itemsize(type.dtype), length = std::abs(step),
            last_part = (length - 1) * (type.lanes - 1);
  if (step < 0) return reverse(load_spaced(type, address + (type.lanes - 1) * step * bytes, length));
  std::vector<Value> parts;
  for (int first = 0; first < last_part; first += type.lanes)
    parts.push_back(load_values(type, {address + first * bytes}));
  const int overlap = static_cast<int>(parts.size()) * type.lanes - last_part;
  parts.push_back(load_values(type, {address + last_part * bytes}));
  return shuffle(concatenate(parts), type.lanes,
                 [&](int lane) { return lane * step + (lane * step < last_part + overlap ? 0 : overlap); });
}

/// Stores the first `count` lanes, or all, in pieces whose lengths are the bits of that number.
void store_leading(Value values, Value address, Value count) {
  ir::Builder& builder = values.builder();
  const int bytes = itemsize(values.dtype());
  // As integers, so that NaNs are pinned once.
  if (is_floating(values.dtype())) values = bitcast(values, unsigned_like(values.dtype()));
  const auto store_pieces = [&] {
    Value rest = values;
    const ir::Variable next(address);
    for (int lanes = values.lanes() / 2; lanes > 0; lanes /= 2) {
      const ir::Variable piece(slice(rest, 0, lanes));
      builder.when((count & lanes) != 0, [&] {
        store_values(piece.get(), {next.get()});
        next.set(next.get() + lanes * bytes);
        piece.set(slice(rest, lanes, lanes));
      });
      rest = piece.get();
    }
  };
  builder.when(count >= values.lanes(), [&] { store_values(values, {address}); }, store_pieces);
}

/// `count` held to a range in which 32-bit lanes can compare against it.
Value as_lane_count(Value count) { return convert(maximum(minimum(count, 1 << 20), 0), int32); }

}  // namespace

int Tile::lanes(Spread spread) const {
  return (spread.by_row ? tiling_.rows : 1) * (spread.by_column ? tiling_.width() : 1);
}

Value Tile::widen(Value x, Spread from, Spread to) const {
  if (from == to || x.lanes() == 1) return broadcast(x, lanes(to));
  if (from.by_row) return repeat_each(x, tiling_.width());
  return shuffle(x, lanes(to), [&](int lane) { return lane % tiling_.width(); });
}

int Tile::run_offset(int run) const { return run * tiling_.lanes * std::min(tiling_.team_size, warp_size); }

Value Tile::is_whole() const {
  const Value whole = (window_.row + tiling_.rows <= window_.row_end) &
                      (window_.column + (run_offset(tiling_.runs - 1) + tiling_.lanes) <= window_.column_end);
  return window_.may_start_early ? whole & (window_.column >= 0) : whole;
}

Value Tile::row_mask(int components) const {
  if (!is_masked_) return {};
  return window_.row.builder().lane_numbers(int32, tiling_.rows * components) <
         as_lane_count(window_.row_end - window_.row) * components;
}

Value Tile::columns_inside(int row) const {
  const Value remaining = as_lane_count(window_.column_end - window_.column);
  return row < 0 ? remaining : select(row < as_lane_count(window_.row_end - window_.row), remaining, 0);
}

Value Tile::column_mask(int row, int offset, int lanes, int components) const {
  if (!is_masked_) return {};
  const Value remaining = columns_inside(row);
  const Value scalars =
      remaining.builder().lane_numbers(int32, tiling_.has_whole_runs ? 1 : lanes * components) +
      offset * components;
  const Value inside = scalars < remaining * components;
  return window_.may_start_early ? inside & (scalars >= as_lane_count(0 - window_.column) * components)
                                 : inside;
}

Value Tile::pad(Value x, Spread spread, Value padding) const {
  if (!is_masked_) return x;
  if (!spread.by_column) return select(row_mask(), x, padding);
  std::vector<Value> masks;
  for (int row = 0; row < tiling_.rows; ++row)
    for (int run = 0; run < tiling_.runs; ++run)
      masks.push_back(broadcast(column_mask(row, run_offset(run), tiling_.lanes), tiling_.lanes));
  return select(concatenate(masks), x, padding);
}

bool Tile::goes_down(const Operand& operand) const {
  return operand.is_transposed() && operand.components == 1 && tiling_.rows >= 4;
}

Value Tile::turn(Value x, bool back) const {
  if (!tiling_.turns_in_warp) return transpose(x, back ? tiling_.width() : tiling_.rows);
  // Each round swaps one bit of the lane's number with the same bit of the thread's.
  const Value thread = x.builder().thread_index() & (warp_size - 1);
  const int half = x.lanes() / 2;
  for (int bit = 1; bit <= half; bit *= 2) {
    const Value even = slice(x, 0, half, 2), odd = slice(x, 1, half, 2), is_upper = (thread & bit) != 0;
    const Value received = exchange(select(is_upper, even, odd), thread ^ bit);
    x = concatenate(std::array{select(is_upper, received, even), select(is_upper, odd, received)});
  }
  return x;
}

std::vector<Tile::Run> Tile::runs(const Cursor& cursor) const {
  const Operand& operand = cursor.operand;
  const auto [by_row, by_column] = spread_of(operand);
  const Value first = by_row ? cursor.address + window_.row * cursor.row_stride : cursor.address;
  if (!by_column) {
    if (!by_row) return {{first, Stride::unit, cursor.column_stride, 1, {}}};
    return {{first, operand.row, cursor.row_stride, tiling_.rows, row_mask(operand.components)}};
  }

  std::vector<Run> runs;
  const Value corner = first + window_.column * cursor.column_stride;
  // A CPU takes hundreds of cycles over a masked access to an unmapped page, so runs that are outside point
  // inside.
  const auto inside = [&](Value stride, int offset, Value count) {
    return is_masked_ && !tiling_.is_gpu && offset > 0 ? stride * minimum(count - 1, offset)
                                                       : stride * offset;
  };
  if (goes_down(operand) && tiling_.turns_in_warp) {
    // In a square of as many threads as the tile has rows, thread i takes row i.
    const Value row = convert(corner.builder().thread_index() & (tiling_.rows - 1), int64);
    const Value remaining =
        select(window_.row + row < window_.row_end, window_.column_end - window_.column + row, 0);
    return {{corner + row * (cursor.row_stride - cursor.column_stride), Stride::any, cursor.column_stride,
             tiling_.rows, corner.builder().lane_numbers(int32, tiling_.rows) < as_lane_count(remaining)}};
  }
  if (goes_down(operand)) {
    for (int lane = 0; lane < tiling_.width(); ++lane) {
      const int offset = run_offset(lane / tiling_.lanes) + lane % tiling_.lanes;
      runs.push_back({corner + inside(cursor.column_stride, offset, window_.column_end - window_.column),
                      operand.row, cursor.row_stride, tiling_.rows,
                      both(row_mask(), column_mask(-1, offset, 1))});
    }
    return runs;
  }
  // Without AVX-512, a masked store takes a dozen cycles, or a loop.
  const bool counts_lanes = is_masked_ && tiling_.always_masks && !tiling_.is_gpu &&
                            tiling_.register_bytes < 64 && operand.column == Stride::unit &&
                            operand.components == 1 && !window_.may_start_early;
  for (int row = 0; row < (by_row ? tiling_.rows : 1); ++row)
    for (int run = 0; run < tiling_.runs; ++run)
      runs.push_back({corner + inside(cursor.row_stride, row, window_.row_end - window_.row) +
                          cursor.column_stride * run_offset(run),
                      operand.column, cursor.column_stride, tiling_.lanes,
                      column_mask(by_row || tiling_.rows == 1 ? row : -1, run_offset(run), tiling_.lanes,
                                  operand.components),
                      counts_lanes && run == 0 ? columns_inside(row) : Value{}});
  return runs;
}

std::vector<Tile::Run> Tile::pieces_of(const Run& run) const {
  // The end of a long row is met too seldom to repay the code.
  if (run.kind != Stride::any || tiling_.is_gpu || (run.mask && !tiling_.always_masks)) return {run};
  std::vector<Run> elements;
  Value base = run.address;
  for (int lane = 0; lane < run.lanes; ++lane) {
    // An instruction adds a small multiple of the stride for nothing.
    if (lane > 0 && lane % 4 == 0) base = base + run.stride * 4;
    const Value address = base + run.stride * (lane % 4);
    elements.push_back({address, run.kind, run.stride, 1,
                        run.mask && run.mask.lanes() > 1 ? slice(run.mask, lane, 1) : run.mask});
  }
  return elements;
}

ir::Access Tile::access(const Operand& operand, const Run& run) const {
  const int scalar_alignment = std::min<int>(operand.alignment, itemsize(operand.dtype));
  const bool has_lane_mask = run.mask && run.mask.lanes() > 1;
  switch (run.kind) {
    case Stride::unit:
      return {.address = run.address,
              .alignment = std::gcd(int{operand.alignment}, run.lanes * operand.element_bytes()),
              .mask = run.mask};
    case Stride::reverse:
      return {.address = run.address - (run.lanes - 1) * operand.element_bytes(),
              .alignment = scalar_alignment,
              .mask = has_lane_mask ? reverse(run.mask) : run.mask};
    default:
      return {.address = run.address + run.address.builder().lane_numbers(int64, run.lanes) * run.stride,
              .alignment = scalar_alignment,
              .mask = run.mask};
  }
}

Value Tile::load(const Cursor& cursor) const {
  const Operand& operand = cursor.operand;
  std::vector<Value> parts;
  for (const Run& run : runs(cursor)) {
    if (operand.step != 0 && !run.mask && !goes_down(operand)) {
      parts.push_back(load_spaced({operand.dtype, run.lanes}, run.address, operand.step));
      continue;
    }
    for (const Run& piece : pieces_of(run)) {
      ir::Access source = access(operand, piece);
      if (tiling_.is_gpu && tiling_.streaming != Streaming::none && spread_of(operand) == Spread{true, true})
        source.space = ir::Space::streaming;
      const Value part = load_values({operand.dtype, piece.lanes * operand.components}, source);
      parts.push_back(run.kind == Stride::reverse ? reverse(part) : part);
    }
  }
  Value values = concatenate(parts);
  if (goes_down(operand)) values = turn(values, false);
  return operand.byte_swapped ? swap_bytes(values) : values;
}

Value Tile::fetch(const Cursor& cursor, Spread to, Value detour, Spread from) const {
  if (detour.dtype() != bool_ || (tiling_.is_gpu && from != Spread{}))
    return fetch_lanes(cursor, to, detour, from);
  // A mask is seldom mixed, and a CPU's masked loads are slow, above all where they leave out unmapped pages.
  ir::Builder& builder = detour.builder();
  const ir::Variable loaded(builder.constant(cursor.operand.dtype, 0, lanes(to)));
  const auto load_all = [&] { loaded.set(widen(load(cursor), spread_of(cursor.operand), to)); };
  const auto load_some = [&] { loaded.set(fetch_lanes(cursor, to, detour, from)); };
  if (detour.lanes() == 1)
    builder.when(detour, load_all);
  else
    builder.when(any_lane(detour),
                 [&] { builder.when(any_lane(~detour), load_some, load_all, ir::Likelihood::rare); });
  return loaded.get();
}

Value Tile::fetch_lanes(Cursor cursor, Spread to, Value detour, Spread from) const {
  Operand& operand = cursor.operand;
  const bool is_mask = detour.dtype() == bool_;
  Value values;
  if (operand.column == Stride::unit && (is_mask || !from.by_column)) {
    operand.row = Stride::any;
    detour = widen(detour, from, {.by_row = true, .by_column = is_mask});
    std::vector<Value> parts;
    for (Run& run : runs(cursor)) {
      const auto number = static_cast<int>(parts.size());
      if (is_mask)
        run.mask = both(run.mask, slice(detour, number * run.lanes, run.lanes));
      else
        run.address = run.address + slice(detour, number / tiling_.runs, 1);
      parts.push_back(load_values({operand.dtype, run.lanes}, access(operand, run)));
    }
    values = concatenate(parts);
  } else {
    ir::Builder& builder = detour.builder();
    const Value places = widen(addresses(cursor), spread_of(operand), to);
    detour = widen(detour, from, to);
    Value mask = is_mask ? detour : Value{};
    if (is_masked_ && to != Spread{})
      mask = pad(mask ? mask : builder.constant(bool_, true, lanes(to)), to, builder.constant(bool_, false));
    values = load_values({operand.dtype, lanes(to)},
                         {.address = is_mask ? places : places + detour,
                          .alignment = std::min<int>(operand.alignment, itemsize(operand.dtype)),
                          .mask = mask});
  }
  return operand.byte_swapped ? swap_bytes(values) : values;
}

void Tile::store(const Cursor& cursor, Value values, bool streams, Value guard) const {
  const Operand& operand = cursor.operand;
  if (operand.byte_swapped) values = swap_bytes(values);
  if (goes_down(operand)) values = turn(values, true);
  int next_lane = 0;
  for (const Run& whole : runs(cursor))
    for (const Run& run : pieces_of(whole)) {
      Value part = slice(values, next_lane, run.lanes * operand.components);
      next_lane += part.lanes();
      if (run.kind == Stride::reverse) part = reverse(part);
      ir::Access target = access(operand, run);
      target.mask = both(target.mask, guard);
      const auto store_plainly = [&] { store_values(part, target); };
      const bool fills_lines =
          run.kind == Stride::unit && run.lanes * operand.element_bytes() % cache_line == 0;
      if (streams && fills_lines && !target.mask) {
        values.builder().when((target.address & (cache_line - 1)) == 0,
                              [&] { store_values(part, {target.address, cache_line, ir::Space::streaming}); },
                              store_plainly);
      } else if (run.inside && !guard) {
        store_leading(part, run.address, run.inside);
      } else {
        store_plainly();
      }
    }
}

Value Tile::addresses(const Cursor& cursor, DType dtype) const {
  std::vector<Value> parts;
  for (const Run& run : runs(cursor))
    parts.push_back(convert(run.address, dtype) +
                    run.address.builder().lane_numbers(dtype, run.lanes) * convert(run.stride, dtype));
  return goes_down(cursor.operand) ? turn(concatenate(parts), false) : concatenate(parts);
}

void Tile::prefetch(const Cursor& cursor, Value distance, int first_row, int end_row) const {
  if (cursor.operand.column != Stride::unit) return;
  const std::vector<Run> rows = runs(cursor);
  for (const Run& run : rows | std::views::take(end_row) | std::views::drop(first_row))
    for (int offset = 0; offset < run.lanes * cursor.operand.element_bytes(); offset += cache_line)
      run.address.builder().prefetch(run.address + distance + offset);
}

}  // namespace twinfold::kernel
