// Runs the math functions on all float32 inputs, or on 10^8 samples where there are too many to try them all.
// It prints a digest of the results, which must be the same on every device, and checks their errors.

#include <format>
#include <future>
#include <print>
#include <span>
#include <thread>

#include "accuracy/measure.hpp"

namespace twinfold::accuracy {
namespace {

constexpr std::string_view usage = R"(usage: math_sweep [--device NAME] [--errors] [--stride N] [FUNCTION...]

  --device NAME  where to run: cpu (the default), cuda, cuda:1
  --errors       also print the worst error found, and fail if it is above the function's bound
  --stride N     try only one input in N; an odd N mixes the low bits best
)";

constexpr std::int64_t all_float32 = std::int64_t{1} << 32, samples = 100'000'000, batch = 1 << 24;
/// MPFR is slow, so it sees only some of the float64 samples.
constexpr std::int64_t checked_one_in = 100;

struct Options {
  Device device;
  bool errors = false;
  std::int64_t stride = 1;
  std::vector<Function> chosen;
};

Options parse(std::span<char*> arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const bool has_value = i + 1 < arguments.size();
    const auto* named = std::ranges::find(functions, word, &Function::name);
    if (word == "--errors")
      options.errors = true;
    else if (word == "--device" && has_value)
      options.device = Device(arguments[++i]);
    else if (word == "--stride" && has_value)
      options.stride = std::strtoll(arguments[++i], nullptr, 10);
    else if (named != std::end(functions))
      options.chosen.push_back(*named);
    else
      throw ValueError(std::format("cannot use '{}'\n{}", word, usage));
  }
  if (options.stride < 1 || options.stride > 1000) throw ValueError("the stride must be from 1 to 1000");
  if (options.chosen.empty()) options.chosen.assign(std::begin(functions), std::end(functions));
  return options;
}

/// A sum of hashes of each result's bits and position.
std::uint64_t digest(const Array& results, const Array& positions) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const Array mixed = (astype(reinterpret(results), uint64) + positions * odd) * odd;
  return sum((mixed ^ (mixed >> 32)) * odd).item<std::uint64_t>();
}

/// The device ranks the results against the float64 function, which is good to 2^-28 of their last place, and
/// MPFR measures the worst.
Error worst_float32(const Function& function, const Inputs& inputs, const Array& results) {
  const auto capped = [](const Array& x) { return clip(astype(x, float64), -0x1p128, 0x1p128); };
  const Array truth = call(function, astype(inputs.x, float64), astype(inputs.y, float64));
  Array scale = abs(truth);
  if (function.operation == Operation::logaddexp) scale = maximum(scale, abs(maximum(inputs.x, inputs.y)));
  const Array binade = reinterpret(reinterpret(clip(scale, 0x1p-126, 0x1p127)) >> 52 << 52);
  // A NaN out of place makes the error NaN, which `argmax` prefers.
  const Array error = where(isnan(results) & isnan(truth), 0, abs(capped(results) - capped(truth)) / binade);
  const auto i = argmax(error).item<std::int64_t>();
  return error_of(function, float32, inputs.x[i].item<double>(), inputs.y[i].item<double>(),
                  results[i].item<double>());
}

Error worst_float64(const Function& function, const Inputs& inputs) {
  const Slice part{.stop = inputs.x.size() / checked_one_in};
  const Results results(function, {inputs.x[part], inputs.y[part]});
  const unsigned threads = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::future<Error>> shares;
  for (unsigned first = 0; first < threads; ++first)
    shares.push_back(std::async(std::launch::async, [&, first] { return results.worst(first, threads); }));
  Error worst;
  for (auto& share : shares) worst = std::max(worst, share.get());
  return worst;
}

/// Prints one line, and tells whether the bound held.
bool sweep(const Function& function, DType dtype, const Options& options) {
  const bool is_exhaustive = dtype == float32 && function.arity() == 1;
  const std::int64_t total = (is_exhaustive ? all_float32 : samples) / options.stride;
  random::Generator generator = random::default_rng(1);
  std::uint64_t hash = 0;
  Error worst;
  for (std::int64_t first = 0; first < total; first += batch) {
    const std::int64_t count = std::min(batch, total - first);
    const Array positions = arange(first, first + count, 1, {uint64, options.device});
    const Array in_order = reinterpret(astype(positions * options.stride, uint32));
    const Inputs inputs = is_exhaustive ? Inputs{in_order, in_order}
                                        : sample(function, dtype, count, generator, options.device);
    const Array results = call(function, inputs.x, inputs.y);
    if (options.errors) {
      eval(results);
      worst = std::max(worst, dtype == float32 ? worst_float32(function, inputs, results)
                                               : worst_float64(function, inputs));
    }
    hash += digest(results, positions);
  }

  const bool holds = worst.ulps <= function.bound;
  std::print("{:9} {} {:10} {:016x}", function.name(), name(dtype), total, hash);
  if (options.errors) std::print("  {:.3f} ULP at {}", worst.ulps, worst.x);
  if (options.errors && function.arity() == 2) std::print(", {}", worst.y);
  std::println("{}", holds ? "" : "  ABOVE THE BOUND");
  std::fflush(stdout);
  return holds;
}

}  // namespace
}  // namespace twinfold::accuracy

int main(int argc, char** argv) try {
  using namespace twinfold;
  const accuracy::Options options = accuracy::parse({argv + 1, argv + argc});
  bool holds = true;
  for (const accuracy::Function& function : options.chosen)
    for (const DType dtype : {float32, float64}) holds = accuracy::sweep(function, dtype, options) && holds;
  return holds ? 0 : 1;
} catch (const std::exception& error) {
  std::println(stderr, "math_sweep: {}", error.what());
  return 2;
}
