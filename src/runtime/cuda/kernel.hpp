// A generated kernel, loaded on a GPU.
#pragma once

#include <limits>

#include "codegen/codegen.hpp"
#include "core/fail.hpp"
#include "runtime/cuda/module.hpp"

namespace twinfold::runtime::cuda {

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Context& context, const ir::Program& program, const std::string& cubin)
      : parameters_(program.parameters),
        group_size_(program.group_size),
        shared_bytes_(program.group_scratch_bytes),
        function_(std::make_shared<Module>(context, cubin), codegen::ptx_entry) {}

  /// The context must be current.
  void launch(StreamHandle stream, Grid grid, std::span<const std::uint64_t> arguments) const {
    expect(arguments.size() >= parameters_, "an argument for each parameter");
    expect(grid.groups <= std::numeric_limits<std::int32_t>::max(), "a grid within CUDA's limit");
    if (grid.groups <= 0) return;
    void* block = const_cast<std::uint64_t*>(arguments.data());
    function_.launch({{static_cast<unsigned>(grid.groups), 1, 1}, {group_size_, 1, 1}, shared_bytes_}, stream,
                     parameters_ > 0 ? &block : nullptr);
  }

 private:
  std::size_t parameters_;
  unsigned group_size_, shared_bytes_;
  Function function_;
};

}  // namespace twinfold::runtime::cuda
