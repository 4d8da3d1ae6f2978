#include "api/print_elements.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "core/float_mode.hpp"

namespace twinfold::api {
namespace {

double round_to(DType dtype, double number) { return Scalar(number).cast(dtype).as<double>(); }

/// `digits` times ten to the power `scale`.
struct Decimal {
  std::uint64_t digits;
  int scale;

  /// Infinity if it is too large for a double.
  double read_as(DType dtype) const {
    const std::string text = std::format("{}e{}", digits, scale);
    const auto parse = [&](auto number) -> double {
      std::from_chars(text.data(), text.data() + text.size(), number);
      return number;
    };
    // Through a double, a float32 would be rounded twice. A float16 has too few digits for that to matter.
    return dtype == float32 ? parse(HUGE_VALF) : round_to(dtype, parse(HUGE_VAL));
  }
};

Decimal nearest_decimal(double magnitude, int decimals) {
  std::string text = std::format("{:.{}e}", magnitude, decimals);
  std::erase(text, '.');
  return {std::stoull(text), std::stoi(text.substr(text.find('e') + 1)) - decimals};
}

/// The number with so many decimals after its first digit that reads back as `magnitude`, if there is one.
std::optional<Decimal> identifying_decimal(double magnitude, DType dtype, int decimals) {
  const Decimal nearest = nearest_decimal(magnitude, decimals);
  // Above a power of two the floats are twice as far apart, so the next number may do where the nearest
  // fails.
  for (const Decimal candidate : {nearest, Decimal{nearest.digits + 1, nearest.scale}})
    if (candidate.read_as(dtype) == magnitude) return candidate;
  return std::nullopt;
}

Decimal shortest_decimal(double magnitude, DType dtype) {
  for (int decimals = 0;; ++decimals)
    if (const auto found = identifying_decimal(magnitude, dtype, decimals)) return *found;
}

/// A finite float's text: what comes before the point, what follows it, and the power of ten if it shows one.
struct Parts {
  std::string whole, fraction;
  int exponent = 0;
};

void trim_zeros(std::string& fraction) { fraction.erase(fraction.find_last_not_of('0') + 1); }

Parts positional(double magnitude, DType dtype, int precision) {
  // Here every whole number is exact, so the shortest decimal decides only how many places to show.
  const Decimal shortest = shortest_decimal(magnitude, dtype);
  const int places = std::clamp(-shortest.scale, 0, precision);
  std::string digits = places == -shortest.scale ? std::format("{:0{}}", shortest.digits, places + 1)
                                                 : std::format("{:.{}f}", magnitude, places);
  std::erase(digits, '.');
  Parts parts{digits.substr(0, digits.size() - places), digits.substr(digits.size() - places)};
  trim_zeros(parts.fraction);
  return parts;
}

Parts scientific(Decimal decimal) {
  const std::string digits = std::to_string(decimal.digits);
  Parts parts{digits.substr(0, 1), digits.substr(1),
              decimal.digits == 0 ? 0 : decimal.scale + static_cast<int>(digits.size()) - 1};
  trim_zeros(parts.fraction);
  return parts;
}

Parts scientific_with(int decimals, double magnitude, DType dtype) {
  return scientific(
      identifying_decimal(magnitude, dtype, decimals).value_or(nearest_decimal(magnitude, decimals)));
}

/// All get as many decimals as the one that needs most. The others go on with their true digits.
std::vector<Parts> all_scientific(std::span<const double> magnitudes, DType dtype, int precision) {
  int decimals = 0;
  for (const double magnitude : magnitudes) {
    Parts parts = scientific(shortest_decimal(magnitude, dtype));
    if (std::ssize(parts.fraction) > precision) parts = scientific_with(precision, magnitude, dtype);
    decimals = std::max(decimals, static_cast<int>(parts.fraction.size()));
  }
  std::vector<Parts> all;
  for (const double magnitude : magnitudes)
    all.emplace_back(scientific_with(decimals, magnitude, dtype)).fraction.resize(decimals, '0');
  return all;
}

/// NumPy's rule, which it works out in the array's own dtype.
bool needs_exponents(std::span<const double> magnitudes, DType dtype, bool suppress) {
  double least = HUGE_VAL, greatest = 0;
  for (const double magnitude : magnitudes) {
    if (magnitude != 0) least = std::min(least, magnitude);
    greatest = std::max(greatest, magnitude);
  }
  if (greatest >= (dtype == float16 ? 1e3 : dtype == float32 ? 1e6 : 1e8)) return true;
  return !suppress && (least < round_to(dtype, 1e-4) || round_to(dtype, greatest / least) > 1000);
}

/// With the points lined up once they are padded on the left.
std::vector<std::string> format_magnitudes(std::span<const double> magnitudes, DType dtype,
                                           const PrintOptions& options) {
  const bool shows_exponents = needs_exponents(magnitudes, dtype, options.suppress);
  std::vector<Parts> all;
  if (shows_exponents)
    all = all_scientific(magnitudes, dtype, options.precision);
  else
    for (const double magnitude : magnitudes) all.push_back(positional(magnitude, dtype, options.precision));

  std::size_t fraction_width = 0, exponent_width = 3;
  for (const Parts& parts : all) {
    fraction_width = std::max(fraction_width, parts.fraction.size());
    exponent_width = std::max(exponent_width, std::formatted_size("{:+}", parts.exponent));
  }
  std::vector<std::string> texts;
  for (const Parts& parts : all) {
    texts.push_back(std::format("{}.{:{}}", parts.whole, parts.fraction, fraction_width));
    if (shows_exponents) texts.back() += std::format("e{:+0{}}", parts.exponent, exponent_width);
  }
  return texts;
}

std::vector<std::string> format_floats(std::span<const Scalar> elements, const PrintOptions& options) {
  const DefaultFloatMode float_mode;
  std::vector<double> magnitudes;
  for (const Scalar& element : elements)
    if (const auto number = element.as<double>(); std::isfinite(number))
      magnitudes.push_back(std::abs(number));
  const std::vector<std::string> finite = format_magnitudes(magnitudes, elements[0].dtype(), options);

  std::vector<std::string> texts;
  auto next_finite = finite.begin();
  for (const Scalar& element : elements) {
    const auto number = element.as<double>();
    const std::string sign = std::signbit(number) ? "-" : "";
    texts.push_back(std::isnan(number) ? "nan" : sign + (std::isinf(number) ? "inf" : *next_finite++));
  }
  return texts;
}

}  // namespace

std::vector<std::string> format_elements(std::span<const Scalar> elements, const PrintOptions& options) {
  const DType dtype = elements[0].dtype();
  std::vector<std::string> texts;
  if (is_floating(dtype))
    texts = format_floats(elements, options);
  else
    for (const Scalar& element : elements) texts.push_back(to_string(element));

  std::size_t width = dtype == bool_ ? std::string_view("False").size() : 0;
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

}  // namespace twinfold::api
