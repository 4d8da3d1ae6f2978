// Scales the squares of 0, 1, 2, ... in a plain loop and on each device, times them, and compares the bits.
//
//   host_vs_device [FOLDER]   also writes each side's values for the last size to FOLDER/<side>.txt
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

namespace {

void scale_by_loop(std::vector<float>& values) {
  for (float& x : values) x = static_cast<float>(x * x * 123.4 / 44.3);
}

void scale(tw::Array x) { x.assign(tw::astype(x * x, tw::float64) * 123.4 / 44.3); }

/// Applies `work` to 0, 1, 2, ... a few times, prints the best time, and gives the values.
template <class Work>
std::vector<float> timed(std::size_t n, const Work& work) {
  std::vector<float> values(n);
  auto best = std::chrono::duration<double, std::milli>::max();
  for (int repeat = 0; repeat < 4; ++repeat) {
    std::iota(values.begin(), values.end(), 0.0F);
    const auto start = std::chrono::steady_clock::now();
    work(values);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%11.4f ms", best.count());
  return values;
}

void write(const std::filesystem::path& path, const std::vector<float>& values) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path);
  file.precision(9);
  for (const float value : values) file << value << '\n';
  file.close();
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr std::array<std::size_t, 9> sizes{1000,   2000,    3000,      4000,      5000,
                                             10'000, 100'000, 1'000'000, 10'000'000};
  std::printf("%10s%14s", "n", "loop");
  for (const tw::Device device : tw::devices()) std::printf("%14s", device.name().c_str());
  std::puts("");

  bool are_equal = true;
  for (const std::size_t n : sizes) {
    const auto keep = [&](const std::string& side, const std::vector<float>& values) {
      if (argc > 1 && n == sizes.back()) write(std::filesystem::path(argv[1]) / (side + ".txt"), values);
    };
    std::printf("%10zu", n);
    const std::vector<float> expected = timed(n, scale_by_loop);
    keep("loop", expected);
    for (const tw::Device device : tw::devices()) {
      const auto fused = tw::fuse(scale, device);
      const std::vector<float> values = timed(n, [&](std::vector<float>& x) { fused(tw::view(x)); });
      keep(device.name(), values);
      are_equal = are_equal && values == expected;
    }
    std::puts("");
  }
  std::puts(are_equal ? "Every value equals the loop's." : "The values differ.");
  return are_equal ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
