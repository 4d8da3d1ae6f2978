// Sine, cosine and tangent. Each writes |x| as n pi / 2 + r, and takes sin(r) and cos(r) from minimax
// polynomials.
#include <numbers>

#include "ops/coefficients.hpp"
#include "ops/pair.hpp"

namespace twinfold::ops {
namespace {

struct Angle {
  Value quadrant;  ///< an integer whose two lowest bits are those of n
  Pair r;
};

/// Cody and Waite's method, with pi / 2 in three parts.
Angle reduce_moderate(Value a) {
  const auto half_pi = half_pi_parts.of(a);
  const Whole n = nearest_whole(a, 2 * std::numbers::inv_pi);
  const Value exact = fma(n.number, -half_pi[0], a), high = exact - n.number * half_pi[1];
  return {n.low_bits, {high, fma(n.number, -half_pi[2], fma(n.number, -half_pi[1], exact - high))}};
}

/// The bits of 2 / pi, after one word of zeros.
ir::Table two_over_pi(DType word) {
  if (word == uint64) return {word, {std::begin(two_over_pi_words), std::end(two_over_pi_words)}};
  ir::Table halves{word, {0}};
  for (const std::uint64_t whole : std::span(two_over_pi_words).subspan(1, 4))
    halves.bits.insert(halves.bits.end(), {whole >> 32, whole & all_bits(uint32)});
  return halves;
}

/// A signed fraction of two words less two bits, as a pair. It goes in three pieces, which convert exactly.
Pair to_fraction(Value high, Value low, DType dtype) {
  const int width = 8 * itemsize(dtype), cut = width * 5 / 16;
  const auto piece = [&](Value whole, int place) {
    return convert(bitcast(whole, signed_like(dtype)), dtype) * two_to(place);
  };
  const Pair leading =
      ordered_sum(piece(high >> cut << (cut + 2), -width),
                  piece((high << (width - cut) | low >> cut) >> (cut + 2), 2 * (cut + 2 - width)));
  return {leading.high, leading.low + piece(low & ((std::uint64_t{4} << 2 * cut) - 1), 2 - 2 * width)};
}

/// Payne and Hanek's method. It multiplies the significand by just those three words of 2 / pi that matter
/// modulo 4.
Angle reduce_huge(Value a) {
  const DType word = unsigned_like(a.dtype());
  const int width = 8 * itemsize(word), bias = exponent_bias(a);
  const std::uint64_t hidden_bit = std::uint64_t{1} << fraction_bits(a);
  const Value bits = number_bits(a, word), significand = (bits & (hidden_bit - 1)) | hidden_bit;
  // The bounds keep the lanes that do not need this inside the table.
  const Value exponent = ir::maximum((bits >> fraction_bits(a)) & (2 * bias + 1), bias) - bias;
  const Value position = exponent + (width - fraction_bits(a) - 2);
  const Value first = convert(position >> floor_log2(width), int32), shift = position & (width - 1);
  const auto window = [&, table = two_over_pi(word)](int i) {
    return lookup(table, first + i) << shift | lookup(table, first + (i + 1)) >> 1 >> (width - 1 - shift);
  };
  const Value middle = significand * window(1), low = middle + multiply_high(significand, window(2));
  const Value high =
      significand * window(0) + multiply_high(significand, window(1)) + convert(low < middle, word);
  // The two top bits are n, and the next one rounds it up as it makes the fraction negative.
  return {bitcast(((high >> (width - 3)) + 1) >> 1, signed_like(word)),
          product(to_fraction(high, low, a.dtype()), constant_pair(a, half_pi_parts))};
}

/// Calls `visit` on the bits of one lane after another, with a mask for that lane.
void lane_by_lane(Value bits, const std::function<void(Value lane, Value is_it)>& visit) {
  ir::Builder& builder = bits.builder();
  builder.loop(0, builder.constant(bits.dtype(), bits.lanes()), 1, [&](Value number) {
    const Value is_it = builder.lane_numbers(bits.dtype(), bits.lanes()) == number;
    Value lane = select(is_it, bits, 0);
    while (lane.lanes() > 1) {
      const int half = (lane.lanes() + 1) / 2;
      lane = slice(lane, 0, half) | slice(lane, lane.lanes() - half, half);
    }
    visit(lane, is_it);
  });
}

/// Infinity gives an r of NaN.
Angle reduce(Value a) {
  const Angle moderate = reduce_moderate(a);
  const ir::Variable quadrant(moderate.quadrant), high(moderate.r.high), low(moderate.r.low);
  const Value is_large = a > by_precision(a, 0x1p17, 0x1p40);
  const auto take = [&](const Angle& large, Value is_wanted) {
    const Value applies = is_wanted & (a < infinity);
    quadrant.set(select(applies, large.quadrant, quadrant.get()));
    high.set(select(applies, large.r.high, high.get()));
    low.set(select(applies, large.r.low, low.get()));
  };
  const auto reduce_large = [&] {
    if (a.dtype() == float32) return take(reduce_huge(a), is_large);
    // No processor multiplies vectors to 128 bits, and a loop spares compiling that for each lane.
    lane_by_lane(number_bits(a, uint64),
                 [&](Value bits, Value is_it) { take(reduce_huge(from_bits(bits)), is_large & is_it); });
  };
  a.builder().when(any_lane(is_large), reduce_large, {}, ir::Likelihood::rare);
  return {quadrant.get(), {high.get(), low.get()}};
}

Pair sine(Pair r) {
  const Value z = r.high * r.high;
  return {r.high, fma(z, fma(r.high, polynomial(z, sin_series), r.low * -0.5), r.low)};
}

Pair cosine(Pair r) {
  const Value z = r.high * r.high;
  const auto [high, error] = ordered_fma(r.high * -0.5, r.high, 1);
  return {high, fma(z * z, polynomial(z, cos_series), fma(-r.high, r.low, error))};
}

/// Moves a bit of the quadrant to where a float has its sign.
Value as_sign(Value quadrant, int bit) { return quadrant << (8 * itemsize(quadrant.dtype()) - 1 - bit); }

Value sine_in_quadrant(Value quadrant, Pair r) {
  return flip_sign(select((quadrant & 1) != 0, rounded(cosine(r)), rounded(sine(r))), as_sign(quadrant, 1));
}

}  // namespace

Value sin(Value x) {
  const auto [quadrant, r] = reduce(absolute(x));
  return canonical(flip_sign(sine_in_quadrant(quadrant, r), bits_of(x)));
}

Value cos(Value x) {
  const auto [quadrant, r] = reduce(absolute(x));
  return canonical(sine_in_quadrant(quadrant + 1, r));
}

Value tan(Value x) {
  const auto [quadrant, r] = reduce(absolute(x));
  const Pair s = normalized(sine(r)), c = normalized(cosine(r));
  const Value is_odd = (quadrant & 1) != 0;
  const Value ratio = rounded(quotient(select(is_odd, c, s), select(is_odd, s, c)));
  return canonical(flip_sign(ratio, as_sign(quadrant, 0) ^ bits_of(x)));
}

/// For |x| <= 1 / 2, which needs no reduction.
Value sin_pi(Value x) { return x * polynomial(x * x, sin_pi_series); }

}  // namespace twinfold::ops
