#include "twinfold/device.hpp"

#include <gtest/gtest.h>

#include "twinfold/error.hpp"

namespace twinfold {
namespace {

TEST(Device, IsNamedByAString) {
  EXPECT_EQ(Device("cpu"), cpu);
  EXPECT_EQ(Device("cuda"), Device::cuda(0));
  EXPECT_EQ(Device("cuda:3").name(), "cuda:3");
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x"}) EXPECT_THROW(Device{name}, ValueError);
  EXPECT_THROW(Device::cuda(-1), ValueError);
}

}  // namespace
}  // namespace twinfold
