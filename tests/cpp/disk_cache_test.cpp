#include "runtime/disk_cache.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <fstream>

#include "sandbox.hpp"

namespace twinfold::testing {
namespace {

namespace fs = std::filesystem;

class DiskCache : public ::testing::Test {
 protected:
  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path()))
      if (!entry.is_directory()) found.push_back(entry.path());
    return found;
  }

  /// Stores the only entry, and gives its file.
  fs::path store_one() const {
    cache.store("key", code);
    EXPECT_EQ(cache.find("key"), code);
    return files().at(0);
  }

  const std::string code = std::string("machine\0code", 12) + std::string(1000, 'x');
  TemporaryFolder folder;
  runtime::DiskCache cache{folder.path() / "not/there/yet"};
};

TEST_F(DiskCache, FindsOnlyWhatWasStored) {
  EXPECT_EQ(cache.find("key"), std::nullopt);
  const fs::path file = store_one();
  EXPECT_EQ(cache.find("other key"), std::nullopt);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(file.parent_path()).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCache, MissesADamagedEntryAndRepairsIt) {
  for (const int size : {0, 10, 500, 5000}) {
    fs::resize_file(store_one(), size);
    EXPECT_EQ(cache.find("key"), std::nullopt) << size;
  }
  std::fstream(store_one()).seekp(100).put('y');
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(DiskCache, MissesAnEntryUnderAnothersName) {
  const fs::path file = store_one();
  fs::remove(file);
  cache.store("other key", code);
  fs::rename(files().at(0), file);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(DiskCache, MissesALinkOrAPipeInAnEntrysPlace) {
  const fs::path file = store_one();
  fs::rename(file, folder.path() / "moved");
  fs::create_symlink(folder.path() / "moved", file);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(DiskCache, TrustsNothingThatOthersCanWrite) {
  const fs::path file = store_one();
  for (const fs::path& exposed : {file, file.parent_path()})
    for (const fs::perms permission : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(exposed, permission, fs::perm_options::add);
      EXPECT_EQ(cache.find("key"), std::nullopt) << exposed;
      fs::permissions(exposed, permission, fs::perm_options::remove);
      EXPECT_EQ(cache.find("key"), code);
    }
}

TEST_F(DiskCache, TrustsNothingThatOthersOwn) {
  const fs::path file = store_one();
  for (const fs::path& given_away : {file, file.parent_path()}) {
    if (chown(given_away.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give a file away";
    EXPECT_EQ(cache.find("key"), std::nullopt) << given_away;
    ASSERT_EQ(chown(given_away.c_str(), geteuid(), -1), 0);
  }
}

TEST_F(DiskCache, DoesWithoutAFolder) {
  for (const fs::path& parent : {fs::path(), store_one() / "below a file"}) {
    const runtime::DiskCache homeless(parent);
    homeless.store("key", code);
    EXPECT_EQ(homeless.find("key"), std::nullopt);
  }
}

TEST_F(DiskCache, LeavesNothingBehindWhenThereIsNoRoom) {
  // A write that starts at the limit would kill the process.
  for (const rlim_t room : {0, 100})
    in_forked_children(1, [&] {
      const rlimit little{room, room};
      ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &little), 0);
      cache.store("key", code);
    });
  EXPECT_THAT(files(), ::testing::IsEmpty());
}

TEST_F(DiskCache, IsStillReadWhenItCannotBeWritten) {
  const fs::path file = store_one();
  fs::permissions(file, fs::perms::owner_read);
  fs::permissions(file.parent_path(), fs::perms::owner_read | fs::perms::owner_exec);
  in_forked_children(1, [&] {
    // Root is held to permissions only without its capabilities.
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    ASSERT_EQ(syscall(SYS_capset, &header, none.data()), 0);
    cache.store("other key", code);
    EXPECT_EQ(cache.find("other key"), std::nullopt);
    EXPECT_EQ(cache.find("key"), code);
  });
  fs::permissions(file.parent_path(), fs::perms::owner_all);
}

TEST_F(DiskCache, StaysUnderItsCapAndKeepsWhatIsUsed) {
  const runtime::DiskCache small(folder.path(), 10'000);
  small.store("key", code);
  for (int index = 0; index < 30; ++index) {
    for (const fs::path& file : files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
    ASSERT_EQ(small.find("key"), code);
    small.store(std::to_string(index), code);
    ASSERT_LT(files().size(), 10);
  }
  EXPECT_EQ(small.find("0"), std::nullopt);
  EXPECT_EQ(small.find("29"), code);
}

TEST_F(DiskCache, ShowsOnlyWholeEntriesToRacingProcesses) {
  in_forked_children(8, [&] {
    for (int turn = 0; turn < 50; ++turn) {
      cache.store("key", code);
      EXPECT_EQ(cache.find("key"), code);
    }
  });
  EXPECT_EQ(files().size(), 1);
}

}  // namespace
}  // namespace twinfold::testing
