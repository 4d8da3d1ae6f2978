#include <chrono>
#include <cstring>

#include "core/fail.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

using Arrays = std::vector<Array>;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Arrays copies_on(Device device, const Arrays& arrays) {
  Arrays copies;
  for (const Array& array : arrays) copies.push_back(asarray(array, {.device = device, .copy = true}));
  eval(copies);
  return copies;
}

std::int64_t count_differing(const Array& a, const Array& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype())
    return std::max({a.size(), b.size(), std::int64_t{1}});
  const Export first(ascontiguousarray(a.to_device(cpu))), second(ascontiguousarray(b.to_device(cpu)));
  const std::int64_t bytes = itemsize(a.dtype());
  const auto *x = static_cast<const std::byte*>(first.data()),
             *y = static_cast<const std::byte*>(second.data());
  if (a.size() == 0 || std::memcmp(x, y, a.size() * bytes) == 0) return 0;
  std::int64_t count = 0;
  for (std::int64_t at = 0; at < a.size() * bytes; at += bytes)
    count += std::memcmp(x + at, y + at, bytes) != 0 ? 1 : 0;
  return count;
}

}  // namespace

double detail::steady_seconds(const std::function<void()>& call, Device device) {
  std::array<double, 5> times{};
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    int calls = 0;
    for (int more = 1; seconds_since(start) < 5e-3; calls += more, more *= 2) {
      for (int i = 0; i < more; ++i) call();
      synchronize(device);
    }
    time = seconds_since(start) / calls;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

std::string detail::format_seconds(double seconds) {
  return seconds < 999.5e-6   ? std::format("{:.3g} us", seconds * 1e6)
         : seconds < 999.5e-3 ? std::format("{:.3g} ms", seconds * 1e3)
                              : std::format("{:.3g} s", seconds);
}

Comparison detail::compare(const ArrayFunction& function, const Arrays& inputs) {
  Comparison comparison;
  Arrays expected;
  for (const Device device : devices()) {
    DeviceReport& report = comparison.emplace_back(DeviceReport{.device = device});
    const auto call = fuse(function, device);
    const Arrays on_host = copies_on(cpu, inputs);
    synchronize(device);
    const Clock::time_point start = Clock::now();
    Arrays outcome = call(on_host);
    report.first_seconds = seconds_since(start);

    outcome.append_range(on_host);
    if (device.is_cpu()) expected = copies_on(cpu, outcome);
    if (outcome.size() != expected.size())
      fail<ValueError>("compare: the function gave another number of arrays on {} than on the CPU", device);
    double bytes = 0;
    for (std::size_t i = 0; i < outcome.size(); ++i) {
      report.differing += count_differing(outcome[i], expected[i]);
      bytes += static_cast<double>(outcome[i].size() * itemsize(outcome[i].dtype()));
    }
    outcome.clear();

    report.seconds = report.seconds_with_copies = steady_seconds([&] { call(on_host); }, device);
    if (!device.is_cpu())
      report.seconds = steady_seconds([&, resident = copies_on(device, inputs)] { call(resident); }, device);
    report.bytes_per_second = bytes / report.seconds;
  }
  return comparison;
}

std::string to_string(const Comparison& comparison) {
  using detail::format_seconds;
  constexpr std::string_view row = "{:8}{:>12}{:>13}{:>12}{:>13}{:>11}\n";
  std::string text =
      std::format(row, "device", "first call", "with copies", "resident", "bandwidth", "differing");
  for (const DeviceReport& report : comparison)
    text += std::format(row, report.device, format_seconds(report.first_seconds),
                        format_seconds(report.seconds_with_copies), format_seconds(report.seconds),
                        std::format("{:.1f} GB/s", report.bytes_per_second / 1e9), report.differing);
  return text;
}

}  // namespace twinfold
