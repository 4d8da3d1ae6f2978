// Indexing in which some of the indices are arrays or masks.
#pragma once

#include "twinfold/array.hpp"

namespace twinfold::api {

/// The view that indices without arrays give, even of a single element.
Array basic_view(const Array& x, std::span<const Index> indices);

/// `index` on one axis, and all of those before it.
std::vector<Index> along(int axis, Index index);

/// NumPy lets the source of an assignment have extra leading axes of length 1.
Array without_leading_ones(const Array& source, int rank);

bool has_arrays(std::span<const Index> indices);
Array read_selection(const Array& x, std::span<const Index> indices);
void write_selection(const Array& x, std::span<const Index> indices, const Operand& source);

}  // namespace twinfold::api
