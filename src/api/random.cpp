// The distributions, as element-wise arithmetic on the random bits of src/ops/random.cpp.
#include "twinfold/random.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "api/arrays.hpp"
#include "core/bits.hpp"
#include "core/float_mode.hpp"
#include "ops/philox.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/manipulation.hpp"

namespace twinfold::random {
namespace {

/// Block numbers that no array is long enough to reach.
enum class Purpose : std::uint64_t { child = ~std::uint64_t{0}, integers = child - 1 };

std::uint64_t derive_key(std::uint64_t key, Purpose purpose, std::uint64_t number) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto block = static_cast<std::uint64_t>(purpose);
  const auto words = ops::philox<std::uint32_t>(
      {low(block), low(block >> 32), low(number), low(number >> 32)}, {low(key), low(key >> 32)});
  return std::uint64_t{words[1]} << 32 | words[0];
}

/// Each element's position in C order.
Array positions(std::string_view function, const Shape& shape, std::optional<Device> device) {
  check_shape(function, shape, uint64);
  return reshape(arange(element_count(shape), {uint64, device}), shape);
}

Array at(const Array& positions, Operation operation, std::uint64_t key, std::uint64_t argument) {
  return twinfold::apply(operation, std::array<Operand, 3>{positions, key, argument});
}

/// Random unsigned integers of the width that a float of this dtype is made from.
Array words_for(DType dtype, const Array& positions, std::uint64_t key, std::uint64_t draw) {
  if (dtype == float64) return at(positions, Operation::random_bits64, key, draw);
  return astype(at(positions, Operation::random_bits32, key, draw), uint32);
}

DType float_dtype(std::string_view function, const CreationOptions& options) {
  const DType dtype = options.dtype.value_or(float64);
  if (!is_floating(dtype)) fail<TypeError>("{}: the dtype must be a float, not {}", function, dtype);
  return dtype;
}

/// The two parameters of a distribution as arrays, and what they decide about its result.
struct Parameters {
  Array first;
  Array second;
  Shape shape;
  CreationOptions options;
};

Parameters prepare(std::string_view function, const Operand& first, const Operand& second,
                   const OptionalDims& shape, CreationOptions options) {
  options.dtype = float_dtype(function, options);
  for (const Operand* parameter : {&first, &second}) {
    if (parameter->array() == nullptr) continue;
    const Device device = parameter->array()->device();
    if (options.device.value_or(device) != device)
      fail<ValueError>("{}: a parameter is on {}, not {}; move it with to_device", function, device,
                       *options.device);
    options.device = device;
  }
  const auto to_array = [&](const Operand& x) {
    return x.array() != nullptr ? api::as_dtype(*x.array(), *options.dtype)
                                : full({}, x.scalar(), {options.dtype, options.device});
  };
  const Array a = to_array(first), b = to_array(second);
  const Shape least = api::broadcast(function, a.shape(), b.shape());
  if (shape && !api::broadcasts_to(function, least, *shape))
    fail<ValueError>("{}: parameters of shape {} do not broadcast to {}", function, least, *shape);
  return {a, b, shape.value_or(least), options};
}

}  // namespace

Generator& Generator::operator=(const Generator& other) {
  const State state = other.state();
  key_ = state.key;
  draws_ = state.draws;
  children_ = state.children;
  return *this;
}

Array Generator::random(const Shape& shape, const CreationOptions& options) {
  const DType dtype = float_dtype("random", options);
  const Array where = positions("random", shape, options.device);
  const Array words = words_for(dtype, where, key_, draws_++);
  const int digits = dtype == float64 ? 53 : dtype == float32 ? 24 : 11;
  // Signed integers convert faster.
  const Array leading = astype(words >> (8 * itemsize(words.dtype()) - digits), signed_like(words.dtype()));
  return astype(leading, dtype) * std::ldexp(1, -digits);
}

Array Generator::uniform(const Operand& low, const Operand& high, const OptionalDims& shape,
                         const CreationOptions& options) {
  const auto [start, stop, full_shape, settled] = prepare("uniform", low, high, shape, options);
  Array width = stop - start;
  if (low.array() != nullptr || high.array() != nullptr) {
    width = where(isfinite(width) & (width >= 0), width, NAN);
  } else {
    const DefaultFloatMode mode;
    const auto rounded = [dtype = start.dtype()](Scalar x) { return x.cast(dtype).as<double>(); };
    if (const double exact = rounded(rounded(high.scalar()) - rounded(low.scalar()));
        exact < 0 || !std::isfinite(exact))
      fail<ValueError>("uniform: the range from {} to {} must have a finite, non-negative width in {}",
                       to_string(low.scalar()), to_string(high.scalar()), start.dtype());
  }
  // What rounds up to `high` makes up for the half step that `low` lacks below it.
  const Array drawn = fma(random(full_shape, settled), width, start);
  return where(drawn == stop, start, drawn);
}

Array Generator::integers(Scalar low, Scalar high, const Shape& shape, const IntegerOptions& options) {
  const DType dtype = options.dtype;
  if (is_floating(dtype)) fail<TypeError>("integers: the dtype must be an integer or bool, not {}", dtype);
  __extension__ using Wide = __int128;
  const auto widen = [](Scalar bound) -> Wide {
    // 2^64 is the one bound that is valid but fits no dtype.
    if (bound.is_huge_integer()) return bound.as<double>() == 0x1p64 ? Wide{1} << 64 : Wide{1} << 65;
    if (is_floating(bound.dtype())) fail<TypeError>("integers: the bound {} is a float", to_string(bound));
    return is_signed(bound.dtype()) ? Wide{bound.as<std::int64_t>()} : Wide{bound.bits()};
  };
  const Wide first = widen(low), last = widen(high) - (options.endpoint ? 0 : 1);
  const Wide lowest = is_signed(dtype) ? -Wide{sign_bit(dtype)} : 0;
  const auto refuse = [&](std::string_view fault) {
    fail<ValueError>("integers: the range [{}, {}{} {}", to_string(low), to_string(high),
                     options.endpoint ? ']' : ')', fault);
  };
  if (first < lowest || std::max(first, last) > lowest + all_bits(dtype))
    refuse(std::format("does not fit {}", dtype));
  if (last < first) refuse("is empty");

  const Array where = positions("integers", shape, options.device);
  const auto count = static_cast<std::uint64_t>(last - first + 1);
  // The count takes the place of the draw among the operands, so the draw goes into the key.
  const Array offsets = at(where, count == 0 ? Operation::random_bits64 : Operation::random_below,
                           derive_key(key_, Purpose::integers, draws_++), count);
  return astype(offsets + static_cast<std::uint64_t>(first), dtype);
}

Array Generator::standard_normal(const Shape& shape, const CreationOptions& options) {
  const DType dtype = float_dtype("standard_normal", options), working = promote_types(dtype, float32);
  const Array where = positions("standard_normal", shape, options.device);
  const std::uint64_t draw = draws_++;
  // The middle of the word's step. Every bit counts near 0, which is where the tails come from.
  const auto fraction = [&](const Array& words) {
    const double step = std::ldexp(1, -8 * itemsize(working));
    return fma(astype(words, working), step, step / 2);
  };
  // Box and Muller's transform. The angle comes from a draw that no generator lives to reach.
  const Array radius = sqrt(-2 * log(fraction(words_for(working, where, key_, draw))));
  const Array half_turns = fraction(astype(words_for(working, where, key_, ~draw), signed_like(working)));
  return api::as_dtype(radius * twinfold::apply(Operation::sin_pi, std::array<Operand, 1>{half_turns}),
                       dtype);
}

Array Generator::normal(const Operand& loc, const Operand& scale, const OptionalDims& shape,
                        const CreationOptions& options) {
  const auto [mean, deviation, full_shape, settled] = prepare("normal", loc, scale, shape, options);
  if (scale.array() == nullptr && scale.scalar().as<double>() < 0)
    fail<ValueError>("normal: the scale {} is negative", to_string(scale.scalar()));
  return fma(standard_normal(full_shape, settled),
             scale.array() != nullptr ? where(deviation < 0, NAN, deviation) : deviation, mean);
}

std::vector<Generator> Generator::spawn(std::int64_t count) {
  if (count < 0) fail<ValueError>("spawn: the number of children, {}, is negative", count);
  const auto size = static_cast<std::uint64_t>(count);
  std::vector<Generator> children;
  children.reserve(size);
  const std::uint64_t first = children_.fetch_add(size);
  for (std::uint64_t i = 0; i < size; ++i)
    children.push_back(default_rng(derive_key(key_, Purpose::child, first + i)));
  return children;
}

Generator default_rng(std::optional<std::uint64_t> seed) {
  if (seed) return Generator({.key = *seed});
  std::random_device entropy;
  return default_rng(std::uniform_int_distribution<std::uint64_t>()(entropy));
}

}  // namespace twinfold::random
