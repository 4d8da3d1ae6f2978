// Loading an object into this process, with LLVM's run-time linker.
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Memory.h>

#include "codegen/codegen.hpp"
#include "core/fail.hpp"

namespace twinfold::codegen {
namespace {

using llvm::sys::Memory;

/// Puts code and constants in one mapping, so that 32-bit offsets always reach. A kernel has no variables,
/// and nothing unwinds through it.
class Sections final : public llvm::RuntimeDyld::MemoryManager {
 public:
  explicit Sections(llvm::sys::OwningMemoryBlock& memory) : memory_(memory) {}

  bool needsToReserveAllocationSpace() override { return true; }

  void reserveAllocationSpace(std::uintptr_t code_bytes, llvm::Align code_alignment,
                              std::uintptr_t constant_bytes, llvm::Align constant_alignment,
                              std::uintptr_t variable_bytes, llvm::Align variable_alignment) override {
    const llvm::Align alignment = std::max({code_alignment, constant_alignment, variable_alignment});
    const std::size_t bytes = code_bytes + constant_bytes + variable_bytes + 2 * alignment.value();
    std::error_code error;
    memory_ = llvm::sys::OwningMemoryBlock(
        Memory::allocateMappedMemory(bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
    if (error) fail<MemoryError>("cpu: cannot map {} bytes for a kernel: {}", bytes, error.message());
  }

  std::uint8_t* allocateCodeSection(std::uintptr_t bytes, unsigned alignment, unsigned /*id*/,
                                    llvm::StringRef /*name*/) override {
    const std::size_t start = llvm::alignTo(used_, std::max(alignment, 1U));
    used_ = start + bytes;
    expect(used_ <= memory_.allocatedSize(), "sections that fit the space reserved for them");
    return static_cast<std::uint8_t*>(memory_.base()) + start;
  }

  std::uint8_t* allocateDataSection(std::uintptr_t bytes, unsigned alignment, unsigned id,
                                    llvm::StringRef name, bool /*is_read_only*/) override {
    return allocateCodeSection(bytes, alignment, id, name);
  }

  bool finalizeMemory(std::string* /*reason*/) override {
    if (const std::error_code error =
            Memory::protectMappedMemory(memory_.getMemoryBlock(), Memory::MF_READ | Memory::MF_EXEC))
      fail<DeviceError>("cpu: the system does not let generated code run: {}", error.message());
    return false;
  }

  void registerEHFrames(std::uint8_t* /*frames*/, std::uint64_t /*address*/, std::size_t /*bytes*/) override {
  }
  void deregisterEHFrames() override {}

 private:
  llvm::sys::OwningMemoryBlock& memory_;
  std::size_t used_ = 0;
};

/// A kernel calls nothing, so a reference to any symbol is an error.
class NoSymbols final : public llvm::LegacyJITSymbolResolver {
  llvm::JITSymbol findSymbol(const std::string& /*name*/) override { return nullptr; }
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string& /*name*/) override { return nullptr; }
};

[[noreturn]] void fail_to_load(std::string_view reason) {
  fail<InternalError>("internal error in loading a kernel: {}", reason);
}

}  // namespace

struct HostCode::Loaded {
  llvm::sys::OwningMemoryBlock memory;
};

HostCode::HostCode(std::string_view object) : loaded_(std::make_unique<Loaded>()) {
  // The parser needs its input aligned.
  const auto copy = llvm::MemoryBuffer::getMemBufferCopy(object);
  auto file = llvm::object::ObjectFile::createELFObjectFile(*copy);
  if (!file) fail_to_load(llvm::toString(file.takeError()));

  Sections sections(loaded_->memory);
  NoSymbols symbols;
  llvm::RuntimeDyld linker(sections, symbols);
  if (linker.loadObject(**file)) linker.finalizeWithMemoryManagerLocking();
  if (linker.hasError()) fail_to_load(linker.getErrorString());
  entry_ = reinterpret_cast<Entry>(linker.getSymbolLocalAddress(host_entry));
  if (!entry_) fail_to_load("it has no entry point");
}

HostCode::~HostCode() = default;

}  // namespace twinfold::codegen
