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

  /// These append argument words.
  void add(const Dims& words) { arguments.append_range(words); }
  void add_address(const Reference& reference);
};

/// A launch, so far without arguments, of the kernel that `kernel::schedule` makes from a plain struct.
template <class Description>
Launch launch_of(std::string_view name, const Description& description) {
  Launch launch;
  launch.key = name;
  if constexpr (!std::is_empty_v<Description>) {
    static_assert(std::has_unique_object_representations_v<Description>);
    launch.key.append(reinterpret_cast<const char*>(&description), sizeof description);
  }
  launch.build = [description] { return schedule(description); };
  return launch;
}

struct BufferInfo {
  std::int64_t bytes = 0;
  /// Divides its address.
  int alignment = 0;
  /// While the kernels run on a GPU.
  bool is_on_host = false;
};

/// The alignment of every buffer that Twinfold allocates, as far as kernels care.
inline constexpr int full_alignment = 16;

/// One launch, and more if an operand is copied or a reduction is shared out in parts. Their buffers are
/// added to `buffers`.
std::vector<Launch> launches_of(Sweep sweep, const Machine& machine, std::vector<BufferInfo>& buffers);
/// The same for several sweeps in turn.
void add_launches(std::vector<Sweep> sweeps, const Machine& machine, std::vector<BufferInfo>& buffers,
                  std::vector<Launch>& launches);

}  // namespace twinfold::plan
