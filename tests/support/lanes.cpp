#include "support/lanes.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/bits.hpp"
#include "core/fail.hpp"
#include "support/interpreter.hpp"

namespace twinfold::testing {
namespace {

using ir::Opcode;

constexpr Word junk = 0x5bd1e995a7c3f16d;

template <class T>
T as(Word word) {
  T number;
  std::memcpy(&number, &word, sizeof number);
  return number;
}

template <class T>
Word word_of(T number) {
  Word word = 0;
  std::memcpy(&word, &number, sizeof number);
  return word;
}

/// The bits of a float that an instruction has yielded.
template <class T>
Word yielded(T number) {
  return std::isnan(static_cast<double>(number)) ? ~Word{0} >> (65 - 8 * sizeof(T)) : word_of(number);
}

/// Calls `visit` with a zero of the dtype's C++ type. A bool is a byte, and float16 is left to the caller.
template <class Visit>
void with_type(DType dtype, Visit visit) {
  switch (dtype) {
    case int8:
      return visit(std::int8_t{});
    case int16:
      return visit(std::int16_t{});
    case int32:
      return visit(std::int32_t{});
    case int64:
      return visit(std::int64_t{});
    case uint16:
      return visit(std::uint16_t{});
    case uint32:
      return visit(std::uint32_t{});
    case uint64:
      return visit(std::uint64_t{});
    case float32:
      return visit(float{});
    case float64:
      return visit(double{});
    default:
      return visit(std::uint8_t{});
  }
}

template <std::floating_point T>
Word arithmetic(Opcode opcode, T a, T b, T c) {
  const auto precedes = [](T x, T y) { return x < y || (x == y && std::signbit(x)); };
  switch (opcode) {
    case Opcode::add:
      return yielded(a + b);
    case Opcode::subtract:
      return yielded(a - b);
    case Opcode::multiply:
      return yielded(a * b);
    case Opcode::divide:
      return yielded(a / b);
    case Opcode::minimum:
      return yielded(std::isnan(a) || precedes(a, b) ? a : b);
    case Opcode::maximum:
      return yielded(std::isnan(a) || precedes(b, a) ? a : b);
    case Opcode::sqrt:
      return yielded(std::sqrt(a));
    case Opcode::fma:
      return yielded(std::fma(a, b, c));
    case Opcode::floor:
      return yielded(std::floor(a));
    case Opcode::ceil:
      return yielded(std::ceil(a));
    case Opcode::trunc:
      return yielded(std::trunc(a));
    case Opcode::rint:
      return yielded(std::nearbyint(a));
    case Opcode::canonical:
      return yielded(a);
    case Opcode::negate:
      return yielded(-a);
    case Opcode::absolute:
      return yielded(std::abs(a));
    case Opcode::copysign:
      return yielded(std::copysign(a, b));
    case Opcode::number_bits:
      return yielded(a);
    default:
      fail<Fault>("an instruction that does not take floats");
  }
}

/// The caller drops the bits above the type's.
template <std::integral T>
Word arithmetic(Opcode opcode, T a, T b, T /*c*/) {
  constexpr int width = 8 * sizeof(T);
  const Word x = word_of(a), y = word_of(b);
  if (opcode == Opcode::divide || opcode == Opcode::remainder) {
    if (b == 0) fail<Fault>("division by zero");
    if (std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == T(-1))
      fail<Fault>("a quotient that overflows");
  }
  switch (opcode) {
    case Opcode::add:
      return x + y;
    case Opcode::subtract:
      return x - y;
    case Opcode::multiply:
      return x * y;
    case Opcode::multiply_high:
      return static_cast<Word>(__uint128_t{x} * y >> width);
    case Opcode::divide:
      return word_of(a / b);
    case Opcode::remainder:
      return word_of(a % b);
    case Opcode::minimum:
      return a < b ? x : y;
    case Opcode::maximum:
      return a < b ? y : x;
    case Opcode::bit_and:
      return x & y;
    case Opcode::bit_or:
      return x | y;
    case Opcode::bit_xor:
      return x ^ y;
    case Opcode::shift_left:
      return y < width ? x << y : junk;
    case Opcode::shift_right:
      return y < width ? word_of(a >> y) : junk;
    case Opcode::leading_zeros:
      return std::countl_zero(x) - (64 - width);
    case Opcode::byte_swap:
      return std::byteswap(x) >> (64 - width);
    default:
      fail<Fault>("an instruction that does not take integers");
  }
}

template <class T>
Word apply(Opcode opcode, T a, T b, T c) {
  switch (opcode) {
    case Opcode::equal:
      return a == b;
    case Opcode::not_equal:
      return a != b;
    case Opcode::less:
      return a < b;
    case Opcode::less_equal:
      return a <= b;
    default:
      return arithmetic(opcode, a, b, c);
  }
}

template <class To, class From>
Word convert(From number) {
  if constexpr (std::floating_point<To>) {
    return yielded(static_cast<To>(number));
  } else if constexpr (std::floating_point<From>) {
    using Limits = std::numeric_limits<To>;
    const From whole = std::trunc(number),
               beyond = From{2} * static_cast<From>(Word{1} << (Limits::digits - 1));
    return whole >= static_cast<From>(Limits::min()) && whole < beyond ? word_of(static_cast<To>(whole))
                                                                       : junk;
  } else {
    return word_of(static_cast<To>(number));
  }
}

}  // namespace

void compute(Opcode opcode, DType from, DType to, std::span<Word> result, const Word* a, const Word* b,
             const Word* c) {
  const auto fill = [&, kept = all_bits(to)](auto lane) {
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = lane(i) & kept;
  };
  if (opcode == Opcode::select) return fill([&](std::size_t i) { return a[i] ? b[i] : c[i]; });
  if (opcode == Opcode::bitcast) return fill([&](std::size_t i) { return a[i]; });
  if (from == float16)
    return fill([&](std::size_t i) { return yielded(static_cast<float>(as<_Float16>(a[i]))); });
  if (to == float16)
    return fill([&](std::size_t i) { return yielded(static_cast<_Float16>(as<float>(a[i]))); });
  with_type(from, [&]<class From>(From) {
    if (opcode != Opcode::convert)
      return fill(
          [&](std::size_t i) { return apply(opcode, as<From>(a[i]), as<From>(b[i]), as<From>(c[i])); });
    with_type(to, [&]<class To>(To) { fill([&](std::size_t i) { return convert<To>(as<From>(a[i])); }); });
  });
}

}  // namespace twinfold::testing
