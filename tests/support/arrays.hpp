// Small conveniences for tests of the public API.
#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <cstring>
#include <random>

#include "core/layout.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::testing {

/// Floats of both signs and mixed magnitudes, whose sum depends on the order of adding.
inline std::vector<float> awkward_floats(std::int64_t count, std::uint32_t seed = 1) {
  std::mt19937 random(seed);
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values)
    value = static_cast<float>(static_cast<int>(random() % 2000001) - 1000000) /
            static_cast<float>(1000 << random() % 12);
  return values;
}

/// The one order of reduction, as docs/semantics.md defines it.
inline float pairwise_sum(std::vector<float> values) {
  for (std::size_t n = values.size(); n > 1; n = (n + 1) / 2)
    for (std::size_t i = 0; i < n; i += 2) values[i / 2] = i + 1 < n ? values[i] + values[i + 1] : values[i];
  return values.empty() ? 0 : values[0] + 0;
}

inline std::vector<std::uint32_t> bits_of(const std::vector<float>& values) {
  std::vector<std::uint32_t> bits(values.size());
  std::ranges::transform(values, bits.begin(),
                         [](float value) { return std::bit_cast<std::uint32_t>(value); });
  return bits;
}
inline std::vector<std::uint32_t> bits_of(const Array& x) { return bits_of(x.to_vector<float>()); }

/// How much one of the totals of `stats` grows while `work` runs.
template <class Work>
std::int64_t count(std::int64_t Stats::* total, const Work& work) {
  const std::int64_t before = stats().*total;
  work();
  return stats().*total - before;
}

class ArrayTest : public OnEveryDevice {
 protected:
  template <class T>
  static Array stored(const std::vector<T>& values, const Shape& shape) {
    return asarray(values.data(), dtype_of<T>, shape, {.device = device()});
  }
  template <class T>
  static Array stored(std::initializer_list<T> values) {
    return asarray(values, {.device = device()});
  }
  static Array random(const Shape& shape, std::uint32_t seed = 1) {
    return stored(awkward_floats(element_count(shape), seed), shape);
  }
  /// 0, 1, 2, ... in C order, as int32.
  static Array counting(const Shape& shape) {
    const Array result = empty(shape, {.dtype = int32, .device = device()});
    result.assign(reshape(arange(result.size(), {.device = device()}), shape));
    eval(result);
    return result;
  }
};

#define EXPECT_ELEMENTS(array, ...) \
  EXPECT_THAT((array).template to_vector<double>(), ::testing::ElementsAre(__VA_ARGS__))

}  // namespace twinfold::testing
