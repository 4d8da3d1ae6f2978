// The error bound of each math function. The tests and the sweep enforce this table, and the one in
// docs/accuracy.md is checked against it.
#pragma once

#include <mpfr.h>

#include "twinfold/operation.hpp"

namespace twinfold::accuracy {

/// Sets its first argument to the true value, and returns 0 if that is exact.
using Reference = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

template <int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
int unary(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr /*y*/, mpfr_rnd_t mode) {
  return function(result, x, mode);
}

inline int true_logaddexp(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t mode) {
  if (mpfr_inf_p(x) != 0 && mpfr_equal_p(x, y) != 0) return mpfr_set(result, x, mode);
  if (mpfr_less_p(x, y) != 0) return true_logaddexp(result, y, x, mode);
  mpfr_sub(result, y, x, mode);
  mpfr_exp(result, result, mode);
  return mpfr_log1p(result, result, mode) | mpfr_add(result, result, x, mode);
}

inline int true_remainder(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t mode) {
  mpfr_fmod(result, x, y, mode);
  if (mpfr_sgn(result) * mpfr_sgn(y) < 0) return mpfr_add(result, result, y, mode);
  return mpfr_copysign(result, result, y, mode);
}

struct Function {
  Operation operation;
  /// In units in the last place, for every float dtype and every input.
  double bound;
  Reference reference;
  /// Where samples are dense.
  double low;
  double high;

  std::string_view name() const { return info(operation).name; }
  int arity() const { return info(operation).arity; }
};

// clang-format off
inline constexpr Function functions[]{
    {Operation::exp,       1,   unary<mpfr_exp>,    -20,  20},
    {Operation::exp2,      1,   unary<mpfr_exp2>,   -20,  20},
    {Operation::expm1,     2,   unary<mpfr_expm1>,  -40,  40},
    {Operation::log,       1,   unary<mpfr_log>,      0,   4},
    {Operation::log2,      1,   unary<mpfr_log2>,     0,   4},
    {Operation::log10,     1,   unary<mpfr_log10>,    0,   4},
    {Operation::log1p,     2,   unary<mpfr_log1p>,   -1,   3},
    {Operation::logaddexp, 2,   true_logaddexp,     -20,  20},
    {Operation::pow,       1,   mpfr_pow,             0,   3},
    {Operation::cbrt,      2,   unary<mpfr_cbrt>,    -9,   9},
    {Operation::hypot,     2,   mpfr_hypot,          -3,   3},
    {Operation::sin,       1,   unary<mpfr_sin>,   -100, 100},
    {Operation::cos,       1,   unary<mpfr_cos>,   -100, 100},
    {Operation::tan,       2,   unary<mpfr_tan>,   -100, 100},
    {Operation::asin,      2,   unary<mpfr_asin>,    -1,   1},
    {Operation::acos,      2,   unary<mpfr_acos>,    -1,   1},
    {Operation::atan,      2,   unary<mpfr_atan>,    -4,   4},
    {Operation::atan2,     2,   mpfr_atan2,          -3,   3},
    {Operation::sinh,      2,   unary<mpfr_sinh>,   -20,  20},
    {Operation::cosh,      2,   unary<mpfr_cosh>,   -20,  20},
    {Operation::tanh,      2,   unary<mpfr_tanh>,    -3,   3},
    {Operation::asinh,     2,   unary<mpfr_asinh>,   -4,   4},
    {Operation::acosh,     2,   unary<mpfr_acosh>,    1,   4},
    {Operation::atanh,     2,   unary<mpfr_atanh>,   -1,   1},
    {Operation::erf,       2,   unary<mpfr_erf>,     -6,   6},
    {Operation::erfc,      2,   unary<mpfr_erfc>,    -3,  28},
    {Operation::fmod,      0,   mpfr_fmod,          -30,  30},
    {Operation::remainder, 0.5, true_remainder,     -30,  30},
};
// clang-format on

}  // namespace twinfold::accuracy
