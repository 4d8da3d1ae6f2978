// The math functions against MPFR, and against themselves on other devices and beside other neighbours.
#include <gmock/gmock.h>

#include <fstream>
#include <numbers>
#include <numeric>
#include <sstream>

#include "accuracy/measure.hpp"
#include "core/fail.hpp"
#include "support/devices.hpp"

namespace twinfold::accuracy {
namespace {

std::string describe(const Function& function, DType dtype, const Error& error) {
  return std::format("{} of {} ({}, {})", function.name(), dtype, error.x, error.y);
}

Array from_doubles(const std::vector<double>& values, DType dtype, Device device) {
  return asarray(values.data(), float64, std::ssize(values), {dtype, device});
}

std::vector<std::uint64_t> bits_of(const Array& x) { return reinterpret(x).to_vector<std::uint64_t>(); }

/// The numbers that Annex F of the C standard singles out, the ends of the ranges, and roots of exact
/// results.
Inputs special_inputs(const Function& function, DType dtype, Device device) {
  const auto [digits, limit] = format_of(dtype);
  const double step = std::ldexp(1, 1 - digits), least_normal = std::ldexp(1, 2 - limit);
  std::vector<double> values{NAN};
  for (const double magnitude :
       {0.0, least_normal * step, least_normal, 0.5, 1 - step / 2, 1.0, 1 + step, 2.0, 3.0, 4.0, 10.0, 27.0,
        1000.0, 1 / step + 1, std::ldexp(2 - step, limit - 1), HUGE_VAL})
    values.insert(values.end(), {magnitude, -magnitude});
  if (function.arity() == 1)
    return {from_doubles(values, dtype, device), from_doubles(values, dtype, device)};
  std::vector<double> x, y;
  for (const double first : values) {
    x.insert(x.end(), values.size(), first);
    y.append_range(values);
  }
  return {from_doubles(x, dtype, device), from_doubles(y, dtype, device)};
}

/// The same inputs whatever the device. The CPU makes them, since the simulated GPU is slow.
Inputs seeded_inputs(const Function& function, DType dtype, std::int64_t count, Device device) {
  random::Generator generator = random::default_rng(2718);
  const auto [x, y] = sample(function, dtype, count, generator, cpu);
  return {x.to_device(device), y.to_device(device)};
}

void for_every_function(const std::function<void(const Function&, DType)>& check) {
  for (const Function& function : functions)
    for (const DType dtype : {float16, float32, float64}) {
      SCOPED_TRACE(std::format("{} of {}", function.name(), dtype));
      check(function, dtype);
    }
}

class Math : public testing::OnEveryDevice {
 protected:
  static std::int64_t samples() { return is_simulated() ? 256 : 1 << 14; }
};
TWINFOLD_ON_EVERY_DEVICE(Math);

TEST(MathBounds, HoldOnSamples) {
  for_every_function([](const Function& function, DType dtype) {
    const Error worst =
        Results(function, seeded_inputs(function, dtype, dtype == float16 ? 2000 : 12000, cpu)).worst();
    EXPECT_LE(worst.ulps, function.bound) << describe(function, dtype, worst);
  });
}

TEST(MathBounds, SpecialCasesAndExactResultsAreCorrectlyRounded) {
  const auto is_extreme = [](double x) { return x == 0 || std::isinf(x); };
  for_every_function([&](const Function& function, DType dtype) {
    const Results results(function, special_inputs(function, dtype, cpu));
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Error error = results.error(i);
      const bool is_special = error.could_be_exact || (is_extreme(error.x) && is_extreme(error.y));
      EXPECT_LE(error.ulps, is_special ? 0.5 : function.bound) << describe(function, dtype, error);
    }
  });
}

TEST(MathBounds, HoldNextToMultiplesOfHalfPi) {
  // After the small multiples come the float32 and the float64 that are closest of all to one.
  std::vector<double> angles{0x1.f37c8ap+95, 0x1.6ac5b262ca1ffp+849};
  // NOLINTNEXTLINE(bugprone-float-loop-counter): the steps are exact
  for (double n = 1; n < 1e15; n = std::ceil(n * 1.01)) angles.push_back(n * std::numbers::pi / 2);
  for (const std::string_view name : {"sin", "cos", "tan"})
    for (const DType dtype : {float32, float64}) {
      const Function& function = *std::ranges::find(functions, name, &Function::name);
      const Array x = from_doubles(angles, dtype, cpu);
      const Error worst = Results(function, {x, x}).worst();
      EXPECT_LE(worst.ulps, function.bound) << describe(function, dtype, worst);
    }
}

TEST(MathBounds, AreTheDocumentedOnes) {
  const std::ifstream page(TWINFOLD_ACCURACY_PAGE);
  if (!page) GTEST_SKIP() << "the source is not here";
  const std::string text = (std::ostringstream() << page.rdbuf()).str();
  for (const Function& function : functions)
    EXPECT_THAT(text, ::testing::HasSubstr(std::format("| `{}` | {} |", function.name(), function.bound)));
}

TEST_P(Math, GivesTheBitsOfTheCpuWhateverTheNeighbours) {
  for_every_function([](const Function& function, DType dtype) {
    for (const auto& [x, y] :
         {seeded_inputs(function, dtype, samples(), cpu), special_inputs(function, dtype, cpu)}) {
      // In order of size, most vectors skip the rare branches. As they come, nearly all take them.
      const std::vector<double> first = x.to_vector<double>(), second = y.to_vector<double>();
      const std::vector<std::uint64_t> mixed = bits_of(call(function, x, y)), keys = bits_of(x);
      std::vector<std::size_t> order(keys.size());
      std::ranges::iota(order, 0);
      std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
      const auto sorted = [&]<class T>(const std::vector<T>& items) {
        std::vector<T> result;
        for (const std::size_t i : order) result.push_back(items[i]);
        return result;
      };
      const Array results = call(function, from_doubles(sorted(first), dtype, device()),
                                 from_doubles(sorted(second), dtype, device()));
      EXPECT_EQ(bits_of(results), sorted(mixed));
    }
  });
}

TEST_P(Math, EveryNanIsTheCanonicalOne) {
  for_every_function([](const Function& function, DType dtype) {
    const Array odd_nans = asarray(
        {all_bits(dtype), (canonical_nan(dtype) & (canonical_nan(dtype) << 1)) + 1}, {unsigned_like(dtype)});
    const Array x = copy(reinterpret(odd_nans)).to_device(device());
    eval(x);
    const Array results = call(function, x, x);
    eval(results);
    EXPECT_THAT(bits_of(results), ::testing::Each(canonical_nan(dtype)));
  });
}

TEST_P(Math, SimpleExponentsGiveTheSameBitsInArraysAndAsScalars) {
  const Function& function = *std::ranges::find(functions, Operation::pow, &Function::operation);
  for (const DType dtype : {float16, float32, float64}) {
    const Array x = seeded_inputs(function, dtype, samples(), device()).x;
    const auto in_array = [&](double exponent) {
      const Array y = full_like(x, exponent);
      eval(y);
      return bits_of(pow(x, y));
    };
    EXPECT_EQ(in_array(2), bits_of(x * x));
    EXPECT_EQ(in_array(1), bits_of(x * 1));
    EXPECT_EQ(in_array(-1), bits_of(1 / x));
    for (const double exponent : {2.0, 1.0, -1.0, 0.5})
      EXPECT_EQ(in_array(exponent), bits_of(pow(x, exponent)));
  }
}

}  // namespace
}  // namespace twinfold::accuracy
