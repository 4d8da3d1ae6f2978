#include "raw/host_function.hpp"

#include "core/fail.hpp"
#include "raw/blocks.hpp"
#include "raw/signature.hpp"

namespace twinfold::raw {
namespace {

/// Copies of the arguments' memory with room around each, so that an overrun of one cannot land in another.
class SpacedCopies {
 public:
  SpacedCopies(std::span<const Region> regions, std::span<std::uint64_t> words) : regions_(regions) {
    for (const Region& region : regions) {
      const auto twin = std::ranges::find(regions, region.memory.data(),
                                          [](const Region& each) { return each.memory.data(); });
      if (&*twin != &region && twin->memory.size() == region.memory.size()) {
        copies_.push_back(copies_[twin - regions.begin()]);
      } else {
        blocks_.push_back(std::make_unique_for_overwrite<std::byte[]>(region.memory.size() + 2 * margin));
        copies_.emplace_back(blocks_.back().get() + margin, region.memory.size());
        std::ranges::copy(region.memory, copies_.back().begin());
      }
      words[region.parameter] = reinterpret_cast<std::uintptr_t>(copies_.back().data());
    }
  }

  std::span<std::byte> operator[](std::size_t index) const { return copies_[index]; }

  void write_back() const {
    for (std::size_t i = 0; i < regions_.size(); ++i)
      if (regions_[i].is_written) std::ranges::copy(copies_[i], regions_[i].memory.begin());
  }

 private:
  static constexpr std::size_t margin = 64 << 20;

  std::span<const Region> regions_;
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::vector<std::span<std::byte>> copies_;
};

class HostFunction final : public Function {
 public:
  HostFunction(std::shared_ptr<const HostLibrary> library, std::size_t index, bool checks)
      : library_(std::move(library)), entry_(library_->kernel(index).entry), checks_(checks) {
    for (const int* code = library_->kernel(index).codes; *code != 0; ++code)
      parameters.push_back(decode_parameter(*code));
  }

  void launch(const runtime::Geometry& geometry, std::span<std::uint64_t> words,
              std::span<const Region> regions) const override {
    std::vector<void*> arguments = addresses_of(words);
    try {
      if (!checks_) return run_blocks(entry_, geometry, arguments.data(), nullptr);
      const SpacedCopies copies(regions, words);
      Checker checker(geometry, [&](const void* code) { return library_->locate(code); });
      for (std::size_t i = 0; i < regions.size(); ++i)
        checker.add_global(parameters[regions[i].parameter].label, copies[i], regions[i].element_bytes);
      library_->add_variables(checker);
      run_blocks(entry_, geometry, arguments.data(), &checker);
      copies.write_back();
    } catch (const KernelError& error) {
      fail<KernelError>("{}: {}", name, error.what());
    }
  }

 private:
  std::shared_ptr<const HostLibrary> library_;
  twinfold_raw::Entry entry_;
  bool checks_;
};

}  // namespace

std::shared_ptr<Function> host_function(std::shared_ptr<const HostLibrary> library, std::size_t index,
                                        bool checks) {
  return std::make_shared<HostFunction>(std::move(library), index, checks);
}

}  // namespace twinfold::raw
