// Checking that several functions agree, and timing them by turns.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <twinfold/twinfold.hpp>
#include <vector>

/// Whether two functions leave the same in `out`, within a relative tolerance. Neither finds the other's
/// result there.
inline bool agree(const twinfold::Array& out, const std::function<void()>& first,
                  const std::function<void()>& second, double tolerance) {
  out.assign(0);
  first();
  const twinfold::Array expected = twinfold::astype(out, twinfold::float64);
  out.assign(1);
  second();
  return twinfold::all(twinfold::abs(out - expected) <= tolerance * twinfold::abs(expected)).item<bool>();
}

/// The median seconds of a call of each function.
inline std::vector<double> time_by_turns(const std::vector<std::function<void()>>& functions) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 7;
  std::vector<std::vector<double>> times(functions.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < functions.size(); ++i) {
      // Long enough for the last function's threads to stop spinning.
      std::this_thread::sleep_for(10ms);
      functions[i]();
      const Clock::time_point start = Clock::now();
      int calls = 0;
      for (; Clock::now() < start + 10ms; ++calls) functions[i]();
      times[i].push_back(std::chrono::duration<double>(Clock::now() - start).count() / calls);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}
