// The text of each element of a printed array.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "twinfold/print.hpp"

namespace twinfold::api {

/// The elements have one dtype and there is at least one. They share a notation, and are padded to one width.
std::vector<std::string> format_elements(std::span<const Scalar> elements, const PrintOptions& options);

}  // namespace twinfold::api
