#include <elf.h>
#include <llvm/ADT/StringExtras.h>

#include <span>

#include "codegen/codegen.hpp"
#include "core/fail.hpp"

/// The linker puts this at the start of the library, where its ELF header is.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace twinfold::codegen {
namespace {

/// The linker's hash of this library, which has LLVM inside it.
llvm::ArrayRef<unsigned char> build_id() {
  const auto* base = reinterpret_cast<const unsigned char*>(&__ehdr_start);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff), header.e_phnum);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const auto aligned = [&](std::size_t offset) {
      return (offset + segment.p_align - 1) & -segment.p_align;
    };
    for (std::size_t offset = segment.p_vaddr; offset < segment.p_vaddr + segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(base + offset);
      const std::size_t contents = aligned(offset + sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID) return {base + contents, note.n_descsz};
      offset = aligned(contents + note.n_descsz);
    }
  }
  fail<InternalError>("internal error: the library was linked without --build-id");
}

}  // namespace

std::string_view compiler_identity() {
  static const std::string identity = llvm::toHex(build_id(), /*LowerCase=*/true);
  return identity;
}

}  // namespace twinfold::codegen
