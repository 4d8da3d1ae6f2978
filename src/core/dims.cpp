#include "twinfold/dims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "twinfold/error.hpp"

namespace twinfold {

void Dims::refuse_rank() {
  throw ValueError(fmt::format("an array can have at most {} dimensions", max_rank));
}

std::string to_string(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims.begin(), dims.end(), ", "), dims.size() == 1 ? "," : "");
}

}  // namespace twinfold
