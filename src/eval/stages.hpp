// Running a plan's stages on given memory. This touches no graph, and needs no lock.
#pragma once

#include "plan/plan.hpp"

namespace twinfold::engine {

/// What a plan leaves open: an address for each buffer, and the numbers.
struct Bindings {
  std::span<std::byte* const> addresses;
  std::span<const std::uint64_t> numbers;
};

/// `target` is a backend, or one of its channels.
template <class Target>
void launch_on(Target& target, const plan::Launch& launch, const Bindings& bindings) {
  std::array<std::uint64_t, ir::max_parameters> words;  // NOLINT(*-member-init): only those in use are read
  std::ranges::copy(launch.arguments, words.begin());
  for (const auto [word, buffer] : launch.buffers)
    words[word] += reinterpret_cast<std::uintptr_t>(bindings.addresses[buffer]);
  for (const auto [word, number] : launch.numbers) words[word] = bindings.numbers[number];
  target.launch(*launch.kernel, launch.grid, std::span(words).first(launch.arguments.size()));
}

/// Gets all that `run_stages` will need, so that a lack of it is found before anything is written.
void prepare_stages(const plan::Plan& plan, Device device);

/// Host memory is finished with when this returns. A GPU may still be working on its own.
void run_stages(const plan::Plan& plan, Device device, const Bindings& bindings);

}  // namespace twinfold::engine
