#include "kernel/product.hpp"

#include <utility>

#include "core/bits.hpp"
#include "kernel/memory.hpp"
#include "kernel/tile.hpp"
#include "kernel/tree.hpp"
#include "kernel/tuning.hpp"
#include "ops/operations.hpp"

namespace twinfold::kernel {
namespace {

using ir::Value;

/// Enough for the longest sum that can be packed.
constexpr int stack_levels = 36;

class ProductSchedule {
 public:
  explicit ProductSchedule(const Product& product)
      : product_(product),
        builder_(product.side * product.side, product.resident_groups),
        sum_{Operation::add, product.dtype},
        tiling_{.lanes = product.columns,
                .rows = product.rows,
                .register_bytes = static_cast<std::uint8_t>(product.columns * itemsize(product.dtype)),
                .is_gpu = product.side > 1,
                .always_masks = true} {}

  ir::Program build() && {
    const Value rows = word(), columns = word(), length = word(), part_length = word(), block_rows = word();
    std::vector<Value> positions{(columns - 1) / product_.panel_columns() + 1, (rows - 1) / block_rows + 1};
    for (int axis = 0; axis < product_.outer_rank; ++axis) positions.insert(positions.begin() + 2, word());
    Value rest = builder_.group_index();
    for (Value& position : positions) {
      const Value extent = std::exchange(position, rest % position);
      rest = rest / extent;
    }
    const auto address = [&] {
      Value start = word();
      for (int axis = 0; axis < product_.outer_rank; ++axis)
        start = start + word() * positions.rbegin()[axis];
      return start;
    };
    const Value left = address(), right = address(), result = address(), left_stride = word(),
                row_stride = word(), column_stride = word();
    const auto bytes = static_cast<std::uint8_t>(itemsize(product_.dtype));
    const Cursor cursor{{.dtype = product_.dtype,
                         .alignment = bytes,
                         .row = Stride::any,
                         .column = product_.has_dense_rows ? Stride::unit : Stride::any},
                        result,
                        row_stride,
                        column_stride};

    const Value thread = convert(builder_.thread_index(), int64);
    const Value down = (thread >> floor_log2(product_.side)) * product_.rows,
                across = (thread & (product_.side - 1)) * product_.columns;
    const Value first_column = positions[0] * product_.panel_columns(), first_row = positions[1] * block_rows;
    const Value count = minimum(length - positions[2] * part_length, part_length);
    builder_.loop(first_row, minimum(first_row + block_rows, rows), product_.panel_rows(), [&](Value row) {
      left_.clear();
      if (product_.reads_left_rows) {
        for (int i = 0; i < product_.rows; ++i)
          left_.push_back(left + minimum(row + i, rows - 1) * left_stride);
      } else {
        left_.push_back(left + (row * length + down) * bytes);
      }
      right_ = right + (first_column * length + across) * bytes;
      const Value totals = sum_.finish(total(count));
      Tile(tiling_, {row + down, rows, first_column + across, columns}, true).store(cursor, totals, false);
    });
    return std::move(builder_).finish();
  }

 private:
  Value word() { return builder_.parameter(int64); }

  /// The subtree of `count` positions from `first + offset` on.
  Value subtree(Value first, int offset, int count) const {
    if (count > 1) {
      const Value low = subtree(first, offset, count / 2);
      return sum_.combine(low, subtree(first, offset + count / 2, count / 2));
    }
    const int bytes = itemsize(product_.dtype);
    const auto load = [&](Value panel, int width, int lane, int lanes) {
      return load_values(
          {product_.dtype, lanes},
          {panel + first * (width * bytes) + (offset * width + lane) * bytes, std::min(lanes * bytes, 16)});
    };
    // A CPU broadcasts from memory for nothing, and a GPU wants few loads.
    const int lanes = product_.side == 1 ? 1 : product_.rows;
    std::vector<Value> left;
    for (int row = 0; row < product_.rows; row += lanes)
      left.push_back(repeat_each(product_.reads_left_rows ? load(left_[row], 1, 0, 1)
                                                          : load(left_[0], product_.panel_rows(), row, lanes),
                                 product_.columns));
    const std::vector right(product_.rows, load(right_, product_.panel_columns(), 0, product_.columns));
    return ops::build(Operation::multiply, std::array{concatenate(left), concatenate(right)});
  }

  Value total(Value count) {
    const int lanes = product_.rows * product_.columns, shift = floor_log2(product_.depth);
    const Stack pieces(builder_, sum_, stack_levels, lanes, product_.register_levels);
    const Value whole = count >> shift;
    builder_.loop(0, whole, 1,
                  [&](Value turn) { pieces.push(subtree(turn << shift, 0, product_.depth), turn); });
    // Each bit of what is left over is a subtree, and the smallest comes last.
    const ir::Variable rest(broadcast(sum_.identity(builder_), lanes));
    for (int size = 1; size < product_.depth; size *= 2)
      builder_.when((count & size) != 0,
                    [&] { rest.set(sum_.combine(subtree(count & (-2 * size), 0, size), rest.get())); });
    return after_subtrees(sum_, rest.get(), whole, [&](Value level) { return pieces.subtree(lanes, level); });
  }

  const Product& product_;
  ir::Builder builder_;
  Reduction sum_;
  Tiling tiling_;
  /// This thread's place in the left panel, or in each of its rows, and in the right panel.
  std::vector<Value> left_;
  Value right_;
};

}  // namespace

Product tile_product(DType dtype, const Machine& machine) {
  if (machine.is_gpu) {
    const GpuTuning& tuning = gpu_tuning;
    return {.rows = itemsize(dtype) == 8 ? tuning.product_rows / 2 : tuning.product_rows,
            .columns = 4,
            .depth = tuning.product_depth,
            .side = 16,
            .register_levels = tuning.product_register_levels,
            .resident_groups = tuning.product_groups,
            .dtype = dtype};
  }
  // The tree over a piece keeps one tile for each level, and all must fit the registers: 32 with AVX-512,
  // else 16.
  return {.rows = 4,
          .columns = machine.vector_bytes / itemsize(dtype),
          .depth = machine.vector_bytes == 64 ? 16 : 8,
          .dtype = dtype};
}

ir::Program schedule(const Product& product) { return ProductSchedule(product).build(); }

}  // namespace twinfold::kernel
