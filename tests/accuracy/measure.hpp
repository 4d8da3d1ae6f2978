// Inputs for the math functions, and the errors of their results against MPFR.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "accuracy/functions.hpp"
#include "core/bits.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold::accuracy {

struct Format {
  int digits;
  /// Finite numbers are below 2^limit, and normal ones at least 2^(2 - limit).
  int limit;
};

inline Format format_of(DType dtype) {
  return dtype == float16 ? Format{11, 16} : dtype == float32 ? Format{24, 128} : Format{53, 1024};
}

/// Floats as their bits, or bits as floats.
inline Array reinterpret(const Array& x) {
  return twinfold::apply(Operation::reinterpret, std::array<Operand, 1>{x});
}

/// A unary function ignores y.
inline Array call(const Function& function, const Array& x, const Array& y) {
  const std::array<Operand, 2> operands{x, y};
  return twinfold::apply(function.operation,
                         std::span(operands).first(static_cast<std::size_t>(function.arity())));
}

struct Inputs {
  Array x;
  Array y;
};

/// A mixture of every bit pattern, the usual range, the range up to overflow, every scale, and numbers
/// near 1. It is made on the device, and is the same on all.
inline Inputs sample(const Function& function, DType dtype, std::int64_t count, random::Generator& generator,
                     Device device) {
  const auto [digits, limit] = format_of(dtype);
  const auto operand = [&, digits = digits, limit = limit] {
    const Array choice = generator.integers(0, 32, count, {uint8, device}), kind = choice >> 2;
    const Array u = generator.random(count, {float64, device});
    const auto sign = [&](int bit) { return where((choice & bit) == 0, 1.0, -1.0); };
    const Array scale = exp2(where(kind == 0, u * 120 - 60, u * -digits));
    const Array magnitude = where(
        kind == 0, scale, where(kind == 1, 1 + sign(2) * scale, u * where(kind == 2, 1.1 * limit, 2.0)));
    const Array usual = function.low + u * (function.high - function.low);
    const DType word = unsigned_like(dtype);
    const Array bits = generator.integers(0, all_bits(word), count, {word, device, true});
    Array result =
        where(kind == 7, reinterpret(bits), astype(where(kind < 5, sign(1) * magnitude, usual), dtype));
    eval(result);
    return result;
  };
  const Array x = operand();
  if (function.arity() == 1) return {x, x};
  const Array y = operand();
  if (function.operation != Operation::pow) return {x, y};
  // Exponents that carry the result across its whole range, and whole ones, which negative bases need.
  const Array reaching = generator.uniform(-1.2 * limit, limit, count, {float64, device}) / log2(abs(x));
  const Array kind = generator.integers(0, 4, count, {uint8, device});
  return {x, where(kind == 0, y, astype(where(kind == 1, rint(reaching), reaching), dtype))};
}

struct Error {
  /// Infinite if a NaN is out of place, or a true zero or infinity is missed.
  double ulps = 0;
  double x = 0;
  double y = 0;
  /// Whether the dtype can hold the true value.
  bool could_be_exact = false;

  friend bool operator<(const Error& a, const Error& b) { return a.ulps < b.ulps; }
};

inline Error error_of(const Function& function, DType dtype, double x, double y, double result) {
  // NOLINTBEGIN: the macros expand to C arrays and casts
  MPFR_DECL_INIT(first, 53);
  MPFR_DECL_INIT(second, 53);
  MPFR_DECL_INIT(truth, 96);
  // NOLINTEND
  mpfr_set_d(first, x, MPFR_RNDN);
  mpfr_set_d(second, y, MPFR_RNDN);
  const bool is_exact = function.reference(truth, first, second, MPFR_RNDN) == 0;
  const auto [digits, limit] = format_of(dtype);
  if (mpfr_regular_p(truth) == 0 || mpfr_get_exp(truth) > limit || std::isnan(result)) {
    const double wanted = mpfr_get_d(truth, MPFR_RNDN) * (mpfr_zero_p(truth) != 0 ? 1 : HUGE_VAL);
    const bool matches = std::isnan(wanted)
                             ? std::isnan(result)
                             : result == wanted && std::signbit(result) == std::signbit(wanted);
    return {matches ? 0 : HUGE_VAL, x, y, true};
  }

  mpfr_exp_t exponent = mpfr_get_exp(truth);
  const bool could_be_exact = is_exact && mpfr_min_prec(truth) <= digits && exponent > 2 - limit;
  // The one function that can cancel to nothing. See docs/accuracy.md.
  if (function.operation == Operation::logaddexp)
    exponent = std::max<mpfr_exp_t>(exponent, std::ilogb(std::max(x, y)) + 1L);
  // Overflow counts as rounding up to the next power of two.
  if (std::isinf(result))
    mpfr_set_si_2exp(first, result < 0 ? -1 : 1, limit, MPFR_RNDN);
  else
    mpfr_set_d(first, result, MPFR_RNDN);
  mpfr_sub(truth, truth, first, MPFR_RNDN);
  mpfr_mul_2si(truth, truth, digits - std::max<mpfr_exp_t>(exponent, 3 - limit), MPFR_RNDN);
  return {std::fabs(mpfr_get_d(truth, MPFR_RNDN)), x, y, could_be_exact};
}

/// Inputs and results, on the host.
class Results {
 public:
  Results(const Function& function, const Inputs& inputs)
      : function_(function),
        dtype_(inputs.x.dtype()),
        x_(inputs.x.to_vector<double>()),
        y_(inputs.y.to_vector<double>()),
        results_(call(function, inputs.x, inputs.y).to_vector<double>()) {}

  std::size_t size() const { return x_.size(); }
  Error error(std::size_t i) const { return error_of(function_, dtype_, x_[i], y_[i], results_[i]); }

  /// Of the results `first`, `first + step`, ...
  Error worst(std::size_t first = 0, std::size_t step = 1) const {
    Error found;
    for (std::size_t i = first; i < size(); i += step) found = std::max(found, error(i));
    return found;
  }

 private:
  Function function_;
  DType dtype_;
  std::vector<double> x_, y_, results_;
};

}  // namespace twinfold::accuracy
