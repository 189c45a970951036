#include "compiler/disk_cache.hpp"

#include "support.hpp"

namespace plcuda::compiler {
namespace {

class DiskCacheTest : public testing::Test {
 protected:
  void put(const std::string& key, const std::string& value) {
    const DiskCache::Lock lock = cache.lock(key, waiter);
    cache.put(key, value);
  }

  const ScratchDirectory scratch = test::scratch_directory();
  const Path directory = scratch.path() / "cache";
  const DiskCache cache{directory, 1000};
  test::PollingWaiter waiter{2};
};

TEST_F(DiskCacheTest, AValueUnderAnotherKeyIsMissing) {
  put("aa", "value");
  EXPECT_EQ(cache.get("aa"), "value");
  std::filesystem::rename(directory / "aa", directory / "bb");
  EXPECT_EQ(cache.get("bb"), std::nullopt);
}

TEST_F(DiskCacheTest, ADirectoryInAnEntrysPlaceIsReplaced) {
  std::filesystem::create_directories(directory / "aa/junk");
  EXPECT_EQ(cache.get("aa"), std::nullopt);
  put("aa", "value");
  EXPECT_EQ(cache.get("aa"), "value");
}

TEST_F(DiskCacheTest, AValueThatCannotFitEvictsNothing) {
  put("aa", "small");
  put("bb", std::string(2000, 'x'));
  EXPECT_EQ(cache.get("aa"), "small");
  EXPECT_EQ(cache.get("bb"), std::nullopt);
}

TEST_F(DiskCacheTest, ALockHoldsUpItsOwnKeyAndProtectsItsScratch) {
  const DiskCache::Lock lock = cache.lock("aa", waiter);
  const ScratchDirectory in_use = cache.scratch_directory("aa");
  put("bb", "value");
  EXPECT_TRUE(exists(in_use.path()));
  EXPECT_THROW(cache.lock("aa", waiter), test::Cancelled);
}

}  // namespace
}  // namespace plcuda::compiler
