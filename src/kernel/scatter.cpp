#include "kernel/scatter.hpp"

#include "ir/builder.hpp"

namespace twinfold::kernel {

using ir::Value;

ir::Program schedule(const Scatter& scatter) {
  ir::Builder builder(scatter.is_gpu ? Scatter::group_share : 1);
  const auto word = [&] { return builder.parameter(int64); };
  const Value rows = word(), columns = word(), target = word(), row_offsets = word(), column_offsets = word(),
              values = word();
  const int bytes = itemsize(scatter.dtype);
  const auto write_row = [&](Value row,
                             const std::function<void(const std::function<void(Value)>&)>& for_each_column) {
    const Value offset = builder.load({int64}, {row_offsets + row * 8, 8});
    builder.when(offset != Scatter::skipped, [&] {
      for_each_column([&](Value column) {
        const Value value = builder.load({scatter.dtype}, {values + (row * columns + column) * bytes, bytes});
        builder.store(value, {target + offset + builder.load({int64}, {column_offsets + column * 8, 8}),
                              scatter.is_gpu ? bytes : 1});
      });
    });
  };

  const Value first = builder.group_index() * Scatter::group_share;
  if (scatter.is_gpu) {
    const Value element = first + convert(builder.thread_index(), int64), row = element / columns;
    builder.when(row < rows,
                 [&] { write_row(row, [&](const auto& write) { write(element - row * columns); }); });
  } else {
    builder.loop(first, minimum(first + Scatter::group_share, rows), 1, [&](Value row) {
      write_row(row, [&](const auto& write) { builder.loop(0, columns, 1, write); });
    });
  }
  return std::move(builder).finish();
}

}  // namespace twinfold::kernel
