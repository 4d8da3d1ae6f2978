// For tests of what belongs to a whole process: its settings, its files, its forks and its exit.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>

#include "support/errors.hpp"

namespace twinfold::testing {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "twinfold-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Runs `body`, prints the expectations that have failed, and gives an exit status.
inline int status_after(const std::function<void()>& body) {
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  const auto& result = *::testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int index = 0; index < result.total_part_count(); ++index)
    std::cerr << result.GetTestPartResult(index);
  return result.Failed() ? 1 : 0;
}

/// Runs `body` in a new process that has not used Twinfold yet and has an empty disk cache, and expects a
/// clean and silent exit. The test starts again from its top in that process, so do nothing before this.
inline void in_new_process(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto with_empty_cache = [&] {
    alarm(240);  // turns a deadlock into a failure
    const TemporaryFolder cache;
    setenv("TWINFOLD_CACHE_DIR", cache.path().c_str(), 1);
    body();
  };
  EXPECT_EXIT(std::exit(status_after(with_empty_cache)), ::testing::ExitedWithCode(0), ::testing::IsEmpty());
}

/// Runs `body` in that many forked children at once, and expects it to pass in each.
inline void in_forked_children(int children, const std::function<void()>& body) {
  std::vector<pid_t> started;
  for (int index = 0; index < children; ++index) {
    started.push_back(fork());
    if (started.back() != 0) continue;
    alarm(120);  // turns a deadlock into a failure
    _exit(status_after(body));
  }
  for (const pid_t child : started) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

}  // namespace twinfold::testing
