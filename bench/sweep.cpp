// Times operations, dtypes, layouts and sizes that a seed draws, from C++ into a reused output, beside the
// OpenMP loop that one would write for each. Usage: sweep [SEED [CASES]]

#include <cmath>
#include <format>
#include <map>
#include <print>
#include <random>
#include <stdexcept>
#include <twinfold/twinfold.hpp>

#include "timing.hpp"

namespace tw = twinfold;

namespace {

/// Below this, a loop is quicker on one thread.
constexpr std::int64_t least_parallel = 1 << 15;

enum class Layout : std::uint8_t { dense, strided, broadcast, transposed };

class Case {
 public:
  explicit Case(std::mt19937_64& random) : random_(random) {}

  /// The ratio of the loop's time to Twinfold's, and a line of the table.
  std::pair<double, std::string> run() && {
    using enum Layout;
    one_of([&] { return with<float, dense>("dense"); }, [&] { return with<float, strided>("strided"); },
           [&] { return with<float, broadcast>("broadcast"); },
           [&] { return with<float, transposed>("transposed"); },
           [&] { return with<double, dense>("dense"); },
           [&] { return with<std::int32_t, broadcast>("broadcast"); },
           [&] { return with<std::uint8_t, dense>("dense"); },
           [&] { return with<std::int16_t, transposed>("transposed"); });
    const double ratio = times_[1] / times_[0];
    return {ratio, std::format("{:56} {:10.2f} us {:6.2f}x {}", name_, times_[0] * 1e6, ratio,
                               ratio < 0.8 && times_[0] > times_[1] + 1e-6 ? "CLIFF" : "")};
  }

 private:
  template <class... Choices>
  void one_of(const Choices&... choices) {
    std::array<std::function<void()>, sizeof...(choices)>{choices...}[random_() % sizeof...(choices)]();
  }

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  template <class T, Layout layout>
  void with(const char* layout_name) {
    const double size = std::exp2(uniform(3.4, 26));
    const auto columns = static_cast<std::int64_t>(std::pow(size, uniform(0.1, 1))) + 1,
               rows = static_cast<std::int64_t>(size) / columns + 1;
    std::vector<T> first(rows * columns), second(2 * rows * columns), out(rows * columns);
    for (std::vector<T>* values : {&first, &second})
      std::ranges::generate(*values, [&] { return static_cast<T>(random_() % 9 + 1); });
    const auto place = [=](std::int64_t i, std::int64_t j) {
      if constexpr (layout == Layout::dense) return i * columns + j;
      if constexpr (layout == Layout::strided) return 2 * (i * columns + j);
      return layout == Layout::broadcast ? j : j * rows + i;
    };
    constexpr std::int64_t bytes = sizeof(T);
    const tw::Array x = tw::view(first.data(), {rows, columns}),
                    y = tw::view(second.data(), {rows, columns},
                                 {.byte_strides = tw::Dims{place(1, 0) * bytes, place(0, 1) * bytes}});
    const T *a = first.data(), *b = second.data();
    T* c = out.data();

    const auto race = [&](const char* name, const tw::Shape& shape, const auto& formula,
                          const std::function<void()>& loop) {
      const auto fused = tw::fuse(
          [&](const tw::Array& z, const tw::Array& p, const tw::Array& q) { z.assign(formula(p, q)); });
      const tw::Array z = tw::view(c, shape);
      const auto ours = [&] { fused(z, x, y); };
      name_ = std::format("{}, {}, {} ({}, {})", name, tw::name(x.dtype()), layout_name, rows, columns);
      // The loop adds in another order.
      if (!agree(z, loop, ours, 0.05)) throw std::runtime_error(name_ + ": the loop disagrees with Twinfold");
      times_ = time_by_turns({ours, loop});
    };
    const auto map = [&](const char* name, const auto& formula, const auto& element) {
      race(name, x.shape(), formula, [=] {
#pragma omp parallel for if (rows * columns > least_parallel)
        for (std::int64_t i = 0; i < rows; ++i)
#pragma omp simd
          for (std::int64_t j = 0; j < columns; ++j)
            c[i * columns + j] = static_cast<T>(element(a[i * columns + j], b[place(i, j)]));
      });
    };
    const auto arithmetic = [](const auto& p, const auto& q) { return p * q - p; };
    const auto dot_rows = [=] {
#pragma omp parallel for if (rows * columns > least_parallel)
      for (std::int64_t i = 0; i < rows; ++i) {
        T total = 0;
#pragma omp simd reduction(+ : total)
        for (std::int64_t j = 0; j < columns; ++j) total += a[i * columns + j] * b[place(i, j)];
        c[i] = total;
      }
    };
    const auto add_row = [=](T* totals, std::int64_t i, std::int64_t begin, std::int64_t end) {
#pragma omp simd
      for (std::int64_t j = begin; j < end; ++j) totals[j] += a[i * columns + j] * b[place(i, j)];
    };
    const auto dot_columns = [=] {
      constexpr std::int64_t strip = 4096;
      std::fill_n(c, columns, 0);
      if (rows * columns <= least_parallel) {
        for (std::int64_t i = 0; i < rows; ++i) add_row(c, i, 0, columns);
      } else if (columns < 4 * strip) {
#pragma omp parallel for reduction(+ : c[ : columns])
        for (std::int64_t i = 0; i < rows; ++i) add_row(c, i, 0, columns);
      } else {
#pragma omp parallel for
        for (std::int64_t j = 0; j < columns; j += strip)
          for (std::int64_t i = 0; i < rows; ++i) add_row(c, i, j, std::min(j + strip, columns));
      }
    };
    const auto dot = [](int axis) {
      return [=](const tw::Array& p, const tw::Array& q) { return tw::vecdot(p, q, axis); };
    };
    one_of([&] { map("a * b - a", arithmetic, arithmetic); },
           [&] {
             map(
                 "where(a > b, a, b + b)",
                 [](const tw::Array& p, const tw::Array& q) { return tw::where(p > q, p, q + q); },
                 [](T p, T q) { return p > q ? p : q + q; });
           },
           [&] { race("vecdot along rows", rows, dot(1), dot_rows); },
           [&] { race("vecdot down columns", columns, dot(0), dot_columns); });
  }

  std::mt19937_64& random_;
  std::string name_;
  std::vector<double> times_;
};

}  // namespace

int main(int count, char** arguments) {
  const std::uint64_t seed = count > 1 ? std::stoull(arguments[1]) : std::random_device()() % 1'000'000;
  std::mt19937_64 random(seed);
  std::multimap<double, std::string> lines;
  for (int left = count > 2 ? std::stoi(arguments[2]) : 60; left > 0; --left)
    lines.insert(Case(random).run());
  for (const auto& [ratio, line] : lines) std::println("{}", line);
  std::println("Seed {}", seed);
}
