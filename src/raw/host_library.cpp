#include "raw/host_library.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include "core/fail.hpp"
#include "raw/process.hpp"

namespace twinfold::raw {
namespace {

/// What the prelude gives a shared variable when checking.
constexpr int shared_alignment = 65536;

template <class T>
std::span<const T> table_in(const std::string& image, std::size_t offset, std::size_t count) {
  return {reinterpret_cast<const T*>(image.data() + offset), count};
}

/// A variable's own name, without the function that it is in.
std::string short_name(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  const std::string name = plain ? plain.get() : symbol;
  return name.substr(name.find_last_of(':') + 1);
}

}  // namespace

HostLibrary::HostLibrary(std::string image) : image_(std::move(image)) {
  const Scratchpad pad;
  handle_ = dlopen(pad.write("kernels.so", image_).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr)
    fail<CompileError>("RawModule: the code for the CPU cannot be loaded: {}", dlerror());
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  base_ = reinterpret_cast<const std::byte*>(map->l_addr);
}

HostLibrary::~HostLibrary() { dlclose(handle_); }

const twinfold_raw::Exported& HostLibrary::kernel(std::size_t index) const {
  return static_cast<const twinfold_raw::Exported*>(dlsym(handle_, "twinfold_kernels"))[index];
}

void HostLibrary::add_variables(Checker& checker) const {
  // Asking for a thread's variable makes them all exist.
  expect(dlsym(handle_, "twinfold_thread_anchor") != nullptr, "the anchor to be exported");
  std::byte* thread_base = nullptr;
  dlinfo(handle_, RTLD_DI_TLS_DATA, static_cast<void*>(&thread_base));

  const auto& header = table_in<Elf64_Ehdr>(image_, 0, 1)[0];
  const auto sections = table_in<Elf64_Shdr>(image_, header.e_shoff, header.e_shnum);
  const Elf64_Shdr& table = *std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  for (const Elf64_Sym& symbol :
       table_in<Elf64_Sym>(image_, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_size == 0) continue;
    const std::span memory(thread_base + symbol.st_value, symbol.st_size);
    const std::string name = short_name(image_.data() + sections[table.sh_link].sh_offset + symbol.st_name);
    if (symbol.st_value % shared_alignment == 0)
      checker.add_shared(std::format("the shared variable {}", name), memory);
    else
      checker.add_unchecked(memory);
  }
  for (const Elf64_Shdr& section : sections)
    if ((section.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC)
      checker.add_unchecked({base_ + section.sh_addr, section.sh_size});
}

std::string HostLibrary::locate(const void* code) const {
  const Scratchpad pad;
  const std::string place =
      run_program({"addr2line", "-e", pad.write("kernels.so", image_),
                   std::format("{:x}", static_cast<const std::byte*>(code) - base_ - 1)})
          .output;
  return std::format("line {}", std::strtol(place.c_str() + place.rfind(':') + 1, nullptr, 10));
}

}  // namespace twinfold::raw
