// Assembling, sorting and searching.
#include "bind.hpp"
#include "define.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::python {
namespace {

using MaybeAxis = std::optional<std::int64_t>;

template <Array (*order)(const Array&, const SortOptions&)>
Array ordered(const Array& x, std::int64_t axis, bool descending) {
  return order(x, {axis, descending});
}

void bind_assembly(nb::module_& module) {
  define(
      module, "concat", +[](nb::handle arrays, MaybeAxis axis) { return concat(to_arrays(arrays), axis); });
  define(
      module, "stack", +[](nb::handle arrays, std::int64_t axis) { return stack(to_arrays(arrays), axis); });
  define(module, "unstack", +[](const Array& x, std::int64_t axis) { return to_tuple(unstack(x, axis)); });
  define(
      module, "meshgrid", +[](nb::handle vectors, bool is_cartesian) {
        return to_tuple(meshgrid(to_arrays(vectors), is_cartesian));
      });
  define(
      module, "repeat", +[](const Array& x, nb::handle counts, MaybeAxis axis) {
        Array wrapped;
        return repeat(x, to_operand(counts, wrapped), axis);
      });
  define(
      module, "diff",
      +[](const Array& x, std::int64_t axis, std::int64_t n, const std::optional<Array>& prepend,
          const std::optional<Array>& append) { return diff(x, {axis, n, prepend, append}); });
  define(module, "roll", roll);
  define(module, "tile", tile);
  define(module, "take", take);
  define(module, "take_along_axis", take_along_axis);
  define(module, "tril", tril);
  define(module, "triu", triu);
}

void bind_sorting(nb::module_& module) {
  define(module, "sort", ordered<sort>);
  define(module, "argsort", ordered<argsort>);
  define(module, "nonzero", +[](const Array& x) { return to_tuple(nonzero(x)); });
  define(module, "flatnonzero", flatnonzero);
  define(
      module, "searchsorted",
      +[](const Array& sorted, nb::handle values, bool is_right, const std::optional<Array>& sorter) {
        Array wrapped;
        return searchsorted(sorted, to_operand(values, wrapped), is_right ? Side::right : Side::left, sorter);
      });
  define(
      module, "isin", +[](nb::handle elements, nb::handle candidates) {
        std::array<Array, 2> wrapped;
        return isin(to_operand(elements, wrapped[0]), to_operand(candidates, wrapped[1]));
      });
  define(module, "unique_values", unique_values);
  define(
      module, "unique_counts", +[](const Array& x) {
        const Unique unique = unique_counts(x);
        return to_tuple({unique.values, unique.counts});
      });
  define(
      module, "unique_all", +[](const Array& x) {
        const auto [values, indices, inverse_indices, counts] = unique_all(x);
        return to_tuple({values, indices, inverse_indices, counts});
      });
}

}  // namespace

void bind_arrangement(nb::module_& module) {
  bind_assembly(module);
  bind_sorting(module);
}

}  // namespace twinfold::python
