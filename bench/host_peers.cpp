// Times the C++ interface on the CPU, into a reused output, beside Eigen and an OpenMP loop.

#include <Eigen/Core>
#include <format>
#include <print>
#include <stdexcept>
#include <twinfold/twinfold.hpp>

#include "timing.hpp"

namespace tw = twinfold;

namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Each function leaves its result in `out`.
void row(const char* name, const tw::Array& out, const std::vector<std::function<void()>>& functions) {
  // A peer's long sum may drift, but not both.
  const bool eigen_agrees = agree(out, functions[0], functions[1], 0.02),
             loop_agrees = agree(out, functions[0], functions[2], 0.02);
  if (!eigen_agrees && !loop_agrees) throw std::runtime_error(std::format("{}: no peer agrees", name));
  if (eigen_agrees != loop_agrees)
    std::println("{}: {} disagrees with Twinfold", name, eigen_agrees ? "OpenMP" : "Eigen");
  const std::vector<double> times = time_by_turns(functions);
  std::println("{:28} {:7.2f} ms {:5.2f}x   Eigen {:.2f} ms, OpenMP {:.2f} ms", name, times[0] * 1e3,
               std::min(times[1], times[2]) / times[0], times[1] * 1e3, times[2] * 1e3);
}

void time_vectors(std::int64_t n) {
  const Eigen::ArrayXf a = Eigen::ArrayXf::Random(n) + 2, b = Eigen::ArrayXf::Random(n) + 2;
  Eigen::ArrayXf c(n);
  const tw::Array x = tw::view(a.data(), n), y = tw::view(b.data(), n), z = tw::view(c.data(), n);
  const auto fused = [&](auto body) { return [&, body] { tw::fuse([&](auto&&...) { body(); })(x, y, z); }; };

  row("multiply, 2^25", z,
      {fused([&] { z.assign(x * y); }), [&] { c = a * b; },
       [&] {
#pragma omp parallel for simd
         for (std::int64_t i = 0; i < n; ++i) c[i] = a[i] * b[i];
       }});
  row("scaled square, 2^25", z,
      {fused([&] { z.assign(x * x * 123.4 / 44.3); }), [&] { c = a * a * 123.4F / 44.3F; },
       [&] {
#pragma omp parallel for simd
         for (std::int64_t i = 0; i < n; ++i) c[i] = a[i] * a[i] * 123.4F / 44.3F;
       }});
  row("distance, 2^25", z[tw::Slice{0, 1}],
      {fused([&] { z.assign({0}, tw::sum((x - y) * (x - y))); }), [&] { c[0] = (a - b).square().sum(); },
       [&] {
         float total = 0;
#pragma omp parallel for simd reduction(+ : total)
         for (std::int64_t i = 0; i < n; ++i) total += (a[i] - b[i]) * (a[i] - b[i]);
         c[0] = total;
       }});
}

void time_normal_product(std::int64_t n) {
  const Matrix a = Matrix::Random(n, n).cwiseAbs();
  const Eigen::VectorXf x = Eigen::VectorXf::Random(n).cwiseAbs();
  Eigen::VectorXf y(n);
  const tw::Array out = tw::view(y.data(), n);
  const auto ours = tw::fuse([](const tw::Array& result, const tw::Array& matrix, const tw::Array& vector) {
    result.assign(tw::matmul(matrix.T(), tw::matmul(matrix, vector)));
  });
  row("normal product, 8192^2", out,
      {[&] { ours(out, tw::view(a.data(), {n, n}), tw::view(x.data(), n)); },
       [&] { y.noalias() = a.transpose() * (a * x); },
       [&] {
         float* totals = y.setZero().data();
#pragma omp parallel for reduction(+ : totals[ : n])
         for (std::int64_t i = 0; i < n; ++i)
           Eigen::Map<Eigen::RowVectorXf>(totals, n) += a.row(i).dot(x) * a.row(i);
       }});
}

}  // namespace

int main() {
  time_vectors(1 << 25);
  time_normal_product(8192);
}
