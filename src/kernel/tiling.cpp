#include "kernel/tiling.hpp"

#include <algorithm>

#include "kernel/profile.hpp"
#include "kernel/tuning.hpp"

namespace twinfold::kernel {
namespace {

Profile profile_of(const Nest& nest) {
  Profile profile;
  std::vector<bool> has_memory(nest.operands.size(), true), is_masked(nest.operands.size());
  std::vector<bool> by_column;
  for (const Term& term : nest.terms) {
    const auto is_by_column = [&](int input) { return input != Term::none && by_column[input]; };
    const bool varies = std::ranges::any_of(term.inputs, is_by_column) ||
                        (term.has_operand() && nest.operands[term.source].column != Stride::zero);
    by_column.push_back(varies && term.kind != Term::Kind::reduce);
    (varies ? profile.cost : profile.row_cost) += term.cost();
    const int width = itemsize(term.dtype == float16 ? float32 : term.dtype);
    profile.widest_term = std::max(profile.widest_term, width);
    if (varies) profile.widest_lane = std::max(profile.widest_lane, width);
    profile.reduces_along |= term.kind == Term::Kind::reduce;
    if (term.kind == Term::Kind::fetch ||
        (term.kind == Term::Kind::load && nest.operands[term.source].column != Stride::zero))
      profile.loaded_bytes += itemsize(term.dtype);
    if (term.kind == Term::Kind::fetch) is_masked[term.source] = nest.terms[term.inputs[0]].dtype == bool_;
    if (term.kind == Term::Kind::position) has_memory[term.source] = false;
    if (term.kind == Term::Kind::fetch && nest.operands[term.source].column == Stride::zero) {
      ++profile.strided;
      ++profile.scattered;
    }
  }
  for (std::size_t i = 0; i < nest.operands.size(); ++i) {
    const Operand& operand = nest.operands[i];
    if (operand.column == Stride::zero) continue;
    profile.components = std::max<int>(profile.components, operand.components);
    if (operand.column == Stride::any && has_memory[i]) {
      ++profile.strided;
      profile.scattered += operand.is_transposed() ? 0 : 1;
    }
    // A piece of a join is read for only a part of the result.
    if (has_memory[i]) profile.bytes += is_masked[i] ? operand.element_bytes() / 2 : operand.element_bytes();
    profile.widest_operand = std::max(profile.widest_operand, itemsize(operand.dtype));
    profile.transposes |= operand.is_transposed();
  }
  profile.reduces_along |= std::ranges::contains(nest.outputs, Output::Kind::scan_along, &Output::kind);
  profile.reduces_down = std::ranges::any_of(nest.outputs, &Output::goes_down);
  return profile;
}

void count_items(Cut& cut, const Sizes& sizes) {
  Division& division = cut.division;
  division.blocks = ceil_div(sizes.rows, division.block_rows);
  division.segments = ceil_div(sizes.columns, division.segment_columns);
  const std::int64_t bands = ceil_div(division.blocks, cut.tiling.band);
  division.items = sizes.outer * bands * cut.tiling.band * division.segments;
}

}  // namespace

Cut cut(const Nest& nest, const Sizes& sizes, bool may_split_rows, const Machine& machine) {
  const Profile profile = profile_of(nest);
  const bool has_whole_rows = profile.reduces_along && !may_split_rows;
  Cut chosen = (machine.is_gpu ? cut_for_gpu : cut_for_cpu)(nest, profile, sizes, has_whole_rows, machine);
  count_items(chosen, sizes);
  return chosen;
}

int narrow_limit(const Machine& machine) {
  return machine.is_gpu ? gpu_tuning.narrow_limit : cpu_tuning.narrow_limit;
}

int narrow_limit_with_gaps(const Machine& machine) {
  if (machine.is_gpu) return gpu_tuning.narrow_limit;
  return machine.vector_bytes < 64 ? cpu_tuning.gapped_limit : cpu_tuning.gapped_limit_with_masks;
}

std::int64_t widest_fused_row(int widest_itemsize, const Machine& machine) {
  if (!machine.is_gpu) return cpu_tuning.widest_fused_row;
  return std::int64_t{gpu_tuning.largest_team} * gpu_tuning.reduction_bytes / std::max(widest_itemsize, 4);
}

bool prefers_second_pass(std::int64_t rows, std::int64_t block_rows, const Machine& machine) {
  return !machine.is_gpu && block_rows <= cpu_tuning.small_block_rows &&
         rows / block_rows >= cpu_tuning.many_small_blocks;
}

bool prefers_whole_rows(std::int64_t rows, std::int64_t columns, const Machine& machine) {
  return columns <= widest_fused_row(4, machine) || rows >= std::int64_t{4} * machine.processors;
}

}  // namespace twinfold::kernel
