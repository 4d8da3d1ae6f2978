// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw: "Parallel random numbers: as easy as 1, 2, 3" (2011).
// It is written once, for words on the host and for IR values.
#pragma once

#include <array>
#include <cstdint>

namespace twinfold::ops {

constexpr std::uint32_t multiply_high(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}

template <class Word>
std::array<Word, 4> philox(std::array<Word, 4> counter, std::array<Word, 2> key) {
  constexpr std::array<std::uint32_t, 2> multipliers{0xD2511F53, 0xCD9E8D57},
      key_steps{0x9E3779B9, 0xBB67AE85};
  for (int round = 0; round < 10; ++round) {
    counter = {multiply_high(counter[2], multipliers[1]) ^ counter[1] ^ key[0], counter[2] * multipliers[1],
               multiply_high(counter[0], multipliers[0]) ^ counter[3] ^ key[1], counter[0] * multipliers[0]};
    key = {key[0] + key_steps[0], key[1] + key_steps[1]};
  }
  return counter;
}

}  // namespace twinfold::ops
