// Times each math function alone, in cache and on one thread, beside SLEEF's 1-ULP version.
#include <immintrin.h>
#include <sleef.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <format>
#include <print>
#include <stdexcept>
#include <twinfold/twinfold.hpp>

#include "timing.hpp"

namespace tw = twinfold;

#if defined(__AVX512F__)
#define PEER(name, grade) Sleef_##name##f16_##grade, Sleef_##name##d8_##grade
#elif defined(__AVX__)
#define PEER(name, grade) Sleef_##name##f8_##grade, Sleef_##name##d4_##grade
#else
#define PEER(name, grade) Sleef_##name##f4_##grade, Sleef_##name##d2_##grade
#endif

namespace {

constexpr std::int64_t length = 1 << 14;

/// The ratio of SLEEF's time to Twinfold's.
template <class Vector, class... Vectors>
double compare(tw::Operation operation, tw::DType dtype, Vector (*peer)(Vectors...), double low,
               double high) {
  constexpr std::size_t arity = sizeof...(Vectors);
  auto generator = tw::random::default_rng(1);
  const auto draw = [&] { return tw::Export(generator.uniform(low, high, length, {dtype, tw::cpu})); };
  const tw::Export x = draw(), y = draw(), out = draw();
  const auto ours = tw::fuse([&](const tw::Array& result, const tw::Array& a, const tw::Array& b) {
    const std::array<tw::Operand, 2> operands{a, b};
    result.assign(tw::apply(operation, std::span(operands).first(arity)));
  });
  const auto theirs = [&] {
    const auto *a = static_cast<const Vector*>(x.data()), *b = static_cast<const Vector*>(y.data());
    auto* result = static_cast<std::remove_const_t<Vector>*>(out.data());
    for (std::size_t i = 0; i < length * tw::itemsize(dtype) / sizeof(Vector); ++i) {
      if constexpr (arity == 1)
        result[i] = peer(a[i]);
      else
        result[i] = peer(a[i], b[i]);
    }
  };
  const auto call = [&] { ours(out.array(), x.array(), y.array()); };
  if (!agree(out.array(), call, theirs, dtype == tw::float32 ? 1e-6 : 2e-15))
    throw std::runtime_error(std::format("{}: SLEEF disagrees with Twinfold", tw::info(operation).name));
  const auto times = time_by_turns({call, theirs});
  std::println("{:6} {:8} {:6.3f} ns {:5.2f}x   SLEEF {:6.3f} ns", tw::info(operation).name, tw::name(dtype),
               times[0] * 1e9 / length, times[1] / times[0], times[1] * 1e9 / length);
  return times[1] / times[0];
}

}  // namespace

int main() {
  setenv("TWINFOLD_THREADS", "1", 1);
  double log_sum = 0;
  int count = 0;
  const auto row = [&](tw::Operation operation, auto* narrow, auto* wide, double low, double high) {
    log_sum += std::log(compare(operation, tw::float32, narrow, low, high));
    log_sum += std::log(compare(operation, tw::float64, wide, low, high));
    count += 2;
  };
  using enum tw::Operation;
  row(exp, PEER(exp, u10), -9, 9);
  row(exp2, PEER(exp2, u10), -9, 9);
  row(expm1, PEER(expm1, u10), -9, 9);
  row(log, PEER(log, u10), 0, 9);
  row(log2, PEER(log2, u10), 0, 9);
  row(log10, PEER(log10, u10), 0, 9);
  row(log1p, PEER(log1p, u10), 0, 9);
  row(pow, PEER(pow, u10), 0, 9);
  row(cbrt, PEER(cbrt, u10), -9, 9);
  row(hypot, PEER(hypot, u05), -9, 9);
  row(sin, PEER(sin, u10), -9, 9);
  row(cos, PEER(cos, u10), -9, 9);
  row(tan, PEER(tan, u10), -9, 9);
  row(asin, PEER(asin, u10), -1, 1);
  row(acos, PEER(acos, u10), -1, 1);
  row(atan, PEER(atan, u10), -9, 9);
  row(atan2, PEER(atan2, u10), -9, 9);
  row(sinh, PEER(sinh, u10), -9, 9);
  row(cosh, PEER(cosh, u10), -9, 9);
  row(tanh, PEER(tanh, u10), -9, 9);
  row(asinh, PEER(asinh, u10), -9, 9);
  row(acosh, PEER(acosh, u10), 1, 9);
  row(atanh, PEER(atanh, u10), -1, 1);
  row(erf, PEER(erf, u10), -4, 4);
  row(erfc, PEER(erfc, u15), -4, 4);
  std::println("geometric mean {:.2f}x", std::exp(log_sum / count));
}
