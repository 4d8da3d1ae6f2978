// IEEE 754's default floating-point mode, whatever the caller or another library has set.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace twinfold {

/// For its lifetime this thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(read()) {
    if (differs()) write(standard);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) write(saved_);
  }

 private:
#ifdef __x86_64__
  static constexpr std::uint64_t standard = 0x1f80, status_flags = 0x3f;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) {
    const auto word = static_cast<std::uint32_t>(mode);
    asm volatile("ldmxcsr %0" : : "m"(word) : "memory");
  }
#else
  static constexpr std::uint64_t standard = 0, status_flags = 0;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  bool differs() const { return (saved_ & ~status_flags) != standard; }

  std::uint64_t saved_;
};

}  // namespace twinfold
