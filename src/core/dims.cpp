#include "twinfold/dims.hpp"

#include <format>
#include <span>

#include "twinfold/error.hpp"

namespace twinfold {

void Dims::refuse_rank() {
  throw ValueError(std::format("an array can have at most {} dimensions", max_rank));
}

std::string to_string(const Dims& dims) {
  return std::format("({:n}{})", std::span(dims.begin(), dims.end()), dims.size() == 1 ? "," : "");
}

}  // namespace twinfold
