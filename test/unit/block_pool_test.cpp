#include "worker/block_pool.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>

namespace plcuda::worker {
namespace {

constexpr size_t megabyte = size_t{1} << 20;

class BlockPoolTest : public testing::Test {
 protected:
  static constexpr BlockPool::Source heap{
      [](size_t size) { return size < 100 * megabyte ? std::calloc(1, size) : nullptr; },
      [](void* block) { std::free(block); },
      [](void* block, size_t size) { std::memset(block, 0, size); }};

  void TearDown() override {
    pool.end_call();
    pool.release_spares();
    EXPECT_EQ(pool.total_bytes(), 0);
  }

  BlockPool pool{heap, 10 * megabyte};
};

TEST_F(BlockPoolTest, ReusesALeakedBlockCleared) {
  auto* const block = static_cast<char*>(pool.allocate(1000));
  block[999] = 1;
  pool.give_back(block);
  ASSERT_EQ(pool.allocate(600), block);
  EXPECT_TRUE(pool.end_call());
  ASSERT_EQ(pool.allocate(1000), block);
  EXPECT_EQ(block[999], 0);
}

TEST_F(BlockPoolTest, KnowsItsBlocksButFreesEachOnce) {
  auto* const block = static_cast<char*>(pool.allocate(512));
  EXPECT_EQ(pool.extent(block + 12), 500);
  EXPECT_FALSE(pool.owns(block + 512));
  EXPECT_FALSE(pool.give_back(block + 1));
  EXPECT_TRUE(pool.give_back(block));
  EXPECT_FALSE(pool.give_back(block));
  EXPECT_EQ(pool.extent(block), 0);
}

TEST_F(BlockPoolTest, StaysBoundedAsSizesChange) {
  for (size_t size = megabyte; size < 40 * megabyte; size += megabyte) {
    pool.allocate(size);
    pool.end_call();
    EXPECT_LE(pool.total_bytes(), 10 * megabyte);
  }
}

TEST_F(BlockPoolTest, SweepsAwayOnlyWhatIsNotBeingUsed) {
  pool.allocate(megabyte);
  for (int sweeps = 0; sweeps < 2; ++sweeps) {
    EXPECT_GE(pool.total_bytes(), megabyte);
    pool.allocate(512);
    pool.end_call();
    pool.sweep();
  }
  EXPECT_EQ(pool.total_bytes(), 512);
}

TEST_F(BlockPoolTest, WhileExactNeitherRoundsNorKeeps) {
  pool.give_back(pool.allocate(40));
  pool.set_exact(true);
  void* const block = pool.allocate(40);
  EXPECT_EQ(pool.extent(block), 40);
  pool.give_back(block);
  EXPECT_EQ(pool.total_bytes(), 0);
}

TEST_F(BlockPoolTest, PassesOnARefusalOfAnySize) {
  EXPECT_EQ(pool.allocate(100 * megabyte), nullptr);
  EXPECT_EQ(pool.allocate(SIZE_MAX), nullptr);
}

}  // namespace
}  // namespace plcuda::worker
