// A backend that only keeps accounts, for testing what sits on top of one.
#pragma once

#include <set>
#include <stdexcept>

#include "runtime/backend.hpp"

namespace twinfold::testing {

struct LedgerBackend final : runtime::Backend {
  static constexpr std::size_t total_bytes = 8 << 20;

  const Machine& machine() const override { return gpu; }
  std::string description() const override { return "ledger"; }
  std::size_t capacity() const override { return total_bytes; }

  std::byte* allocate(std::size_t bytes) override {
    if (broken) throw std::runtime_error("broken");
    if (bytes > free_bytes) return nullptr;
    free_bytes -= bytes;
    return *blocks.insert(new std::byte).first;
  }
  void free(std::byte* memory, std::size_t bytes) noexcept override {
    free_bytes += bytes;
    blocks.erase(memory);
    delete memory;
  }

  std::unique_ptr<runtime::Kernel> compile(const ir::Program&) override {
    return std::make_unique<runtime::Kernel>();
  }
  void launch(const runtime::Kernel&, runtime::Grid, std::span<const std::uint64_t>) override {}
  void upload(std::byte*, const std::byte*, std::size_t) override {}
  void download(std::byte*, const std::byte*, std::size_t) override {}
  void wait() override {}

  Machine gpu{.is_gpu = true};
  std::size_t free_bytes = total_bytes;
  std::set<std::byte*> blocks;
  bool broken = false;
};

inline Device new_gpu() { return runtime::add_gpu(std::make_unique<LedgerBackend>()); }

}  // namespace twinfold::testing
