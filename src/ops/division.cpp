// Quotients and remainders, of integers and of floats.
#include "ops/floats.hpp"

namespace twinfold::ops {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

/// No processor divides vectors of 64-bit integers, but most that are divided would fit 32 bits.
Value wide_quotient(Value x, Value y) {
  const DType dtype = x.dtype();
  const auto is_large = [&](Value z) {
    return bitcast(is_signed(dtype) ? z + 0x7fffffff : z, uint64) >
           (is_signed(dtype) ? 0xfffffffeU : 0x7fffffffU);
  };
  const Value needs_width = is_large(x) | is_large(y);
  const ir::Variable quotient(x.builder().constant(dtype, 0, needs_width.lanes()));
  x.builder().when(
      any_lane(needs_width), [&] { quotient.set(x / y); },
      [&] { quotient.set(convert(convert(x, int32) / convert(y, int32), dtype)); });
  return quotient.get();
}

/// Rounds towards zero. A zero divisor gives zeros, and a quotient that overflows wraps.
Division divide_integers(Value x, Value y) {
  const DType dtype = x.dtype();
  const Value traps = is_signed(dtype) ? (y == 0) | ((y == -1) & (x == sign_bit(dtype))) : y == 0;
  const Value divisor = select(traps, 1, y);
  const Value quotient = itemsize(dtype) == 8 ? wide_quotient(x, divisor) : x / divisor;
  return {select(y == 0, 0, quotient), x - quotient * divisor};
}

/// Whether rounding towards zero, which left this remainder, went above the floor.
Value is_above_floor(Value remainder, Value y) { return (remainder != 0) & ((remainder < 0) != (y < 0)); }

/// a mod b for magnitudes, exact while their quotient fits a significand.
Value short_modulo(Value a, Value b) {
  const Value rest = fma(-ir::trunc(a / b), b, a);
  return select(a < b, a, select(rest < 0, rest + b, rest));
}

/// Long division in digits of `radix`, stopping one digit before the end. Both are finite and positive.
Value leading_digits_removed(Value a, Value b, double radix) {
  ir::Builder& builder = a.builder();
  const ir::Variable rest(a), divisor(b);
  const auto is_low = [&] { return divisor.get() * radix < a; };
  builder.loop_while([&] { return any_lane(is_low()); },
                     [&] { divisor.set(select(is_low(), divisor.get() * radix, divisor.get())); });
  builder.loop_while([&] { return any_lane(divisor.get() > b); },
                     [&] {
                       rest.set(short_modulo(rest.get(), divisor.get()));
                       divisor.set(maximum(divisor.get() * (1 / radix), b));
                     });
  return rest.get();
}

}  // namespace

Value divide(Value x, Value y) { return x / y; }

Value reciprocal(Value x) {
  if (is_floating(x.dtype())) return 1 / x;
  return select(abs(x) == 1, x, 0);
}

Value fmod(Value x, Value y) {
  if (is_integer(x.dtype())) return divide_integers(x, y).remainder;
  const double radix = two_to(fraction_bits(x));
  const Value a = absolute(x), b = absolute(y);
  const auto shortened = [&] {
    const Value is_defined = (a < infinity) & (b > 0);
    return select(is_defined, leading_digits_removed(a, select(is_defined, b, infinity), radix), a);
  };
  return canonical(with_sign_of(short_modulo(select_rarely(b * radix < a, shortened, a), b), x));
}

Value remainder(Value x, Value y) {
  const Value truncated = fmod(x, y);
  if (is_unsigned(x.dtype())) return truncated;
  const Value floored = select(is_above_floor(truncated, y), truncated + y, truncated);
  return is_signed(x.dtype()) ? floored : canonical(with_sign_of(floored, y));
}

Value floor_divide(Value x, Value y) {
  if (is_integer(x.dtype())) {
    const auto [quotient, rest] = divide_integers(x, y);
    return is_signed(x.dtype()) ? quotient - convert(is_above_floor(rest, y), x.dtype()) : quotient;
  }
  // Python's steps, which NumPy shares: they keep the quotient consistent with the remainder.
  const Value rest = select(y == 0, 0, fmod(x, y));
  const Value nearly_whole = (x - rest) / y - convert(is_above_floor(rest, y), x.dtype());
  const Value below = ir::floor(nearly_whole);
  const Value whole = select(nearly_whole - below > 0.5, below + 1, below);
  return canonical(select(nearly_whole == 0, flip_sign(like(x, 0), bits_of(x) ^ bits_of(y)), whole));
}

}  // namespace twinfold::ops
