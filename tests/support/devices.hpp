// Writing a test once and running it on every device:
//
//   class Sum : public twinfold::testing::OnEveryDevice {};
//   TWINFOLD_ON_EVERY_DEVICE(Sum);
//   TEST_P(Sum, AddsInPairs) { ... device() ... }
#pragma once

#include <gtest/gtest.h>

#include "support/simulated_gpu.hpp"

namespace twinfold::testing {

class OnEveryDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && simulated_gpu() == Device::cuda(0)) GTEST_SKIP() << "there is no GPU";
  }

  static bool is_simulated() { return GetParam() == "simulated"; }
  static Device device() { return is_simulated() ? simulated_gpu() : Device(GetParam()); }
};

}  // namespace twinfold::testing

#define TWINFOLD_ON_EVERY_DEVICE(Suite)                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "simulated", "cuda"), \
                           [](const auto& test) { return test.param; })
