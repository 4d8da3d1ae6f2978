#include <gtest/gtest.h>

// GoogleTest's own `main` prints a line, which every test that starts a new process would repeat.
int main(int count, char** arguments) {
  ::testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
