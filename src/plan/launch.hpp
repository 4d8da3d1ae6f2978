// The last decision: how a sweep becomes launches on a machine.
#pragma once

#include <functional>
#include <string>

#include "plan/sweep.hpp"
#include "runtime/backend.hpp"

namespace twinfold::plan {

struct Launch {
  /// An argument word to which the address of a buffer is added, or which is one of the plan's numbers.
  struct Binding {
    int word;
    int source;
  };

  std::string key;
  std::function<ir::Program()> build;
  /// Whoever runs the plan fills this in from the two above.
  std::shared_ptr<const runtime::Kernel> kernel;
  runtime::Grid grid;
  std::vector<std::uint64_t> arguments;
  std::vector<Binding> buffers;
  std::vector<Binding> numbers;
};

struct BufferInfo {
  std::int64_t bytes = 0;
  /// Divides its address.
  int alignment = 0;
  /// While the kernels run on a GPU.
  bool is_on_host = false;
};

/// The alignment of every buffer that Twinfold allocates, as far as kernels care.
inline constexpr int full_alignment = 16;

/// One launch, and more if a reduction is shared out in parts. Buffers for the parts are added to `buffers`.
std::vector<Launch> launches_of(Sweep sweep, const Machine& machine, std::vector<BufferInfo>& buffers);

}  // namespace twinfold::plan
