#include "plan/launch.hpp"

#include <algorithm>

#include "plan/components.hpp"
#include "plan/nest.hpp"
#include "plan/parts.hpp"
#include "plan/product.hpp"

namespace twinfold::plan {

void Launch::add_address(const Reference& reference) {
  if (const int base = std::max(reference.buffer, reference.origin); base != none)
    buffers.push_back({static_cast<int>(arguments.size()), base});
  add(reference.access.offset);
}

void add_launches(std::vector<Sweep> sweeps, const Machine& machine, std::vector<BufferInfo>& buffers,
                  std::vector<Launch>& launches) {
  for (Sweep& sweep : sweeps)
    std::ranges::move(launches_of(std::move(sweep), machine, buffers), std::back_inserter(launches));
}

std::vector<Launch> launches_of(Sweep sweep, const Machine& machine, std::vector<BufferInfo>& buffers) {
  if (sweep.is_product) return launches_of_product(std::move(sweep), machine, buffers);
  shape_as_nest(sweep, machine);
  std::vector<Launch> launches;
  add_launches(copy_strided_operands(sweep, machine, buffers), machine, buffers, launches);
  pack_components(sweep);
  const int columns = sweep.shape.size() - 1;
  const kernel::Sizes sizes{element_count(sweep.shape) / sweep.shape[columns] / sweep.shape[columns - 1],
                            sweep.shape[columns - 1], sweep.shape[columns]};
  const bool splits_rows = sweep.outer_axis == columns;
  const kernel::Cut cut = kernel::cut(nest_of(sweep, machine, buffers), sizes, splits_rows, machine);

  const std::int64_t parts = splits_rows ? cut.division.segments : cut.division.blocks;
  std::vector<Sweep> finishes;
  if (parts > 1 && sweep.is_scan) {
    Sweep totals = sweep;
    std::vector<Sweep> subtrees = scan_in_parts(sweep, totals, parts, buffers);
    launches.push_back(launch_of_nest(totals, cut, machine, buffers));
    add_launches(std::move(subtrees), machine, buffers, launches);
  } else if (parts > 1) {
    finishes = write_in_parts(sweep, parts, machine, buffers);
  }
  launches.push_back(launch_of_nest(sweep, cut, machine, buffers));
  add_launches(std::move(finishes), machine, buffers, launches);
  return launches;
}

}  // namespace twinfold::plan
