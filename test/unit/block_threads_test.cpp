#include "device/block_threads.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace plcuda::device {
namespace {

using cpu::WarpOperation;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<unsigned> take_all(BlockThreads& threads) {
  std::vector<unsigned> ready;
  for (unsigned thread = 0; (thread = threads.take_ready()) != BlockThreads::nobody;) {
    ready.push_back(thread);
  }
  return ready;
}

TEST(BlockThreads, ABarrierOpensWhenTheLastOtherThreadReturns) {
  BlockThreads threads;
  threads.begin(100);
  const uint64_t& votes = threads.arrive_at_barrier(70, true);
  threads.arrive_at_barrier(3, true);
  threads.returned(0, 3);
  threads.returned(4, 70);
  threads.returned(71, 99);
  EXPECT_THAT(take_all(threads), IsEmpty());
  threads.returned(99, 100);
  EXPECT_THAT(take_all(threads), ElementsAre(3, 70));
  EXPECT_EQ(votes, 2);
}

TEST(BlockThreads, AResultOutlastsWhatItsSourceDoesNext) {
  BlockThreads threads;
  threads.begin(2);
  threads.arrive_in_warp(0, 3, WarpOperation::shuffle, 10, 1);
  const uint64_t& result = threads.arrive_in_warp(1, 3, WarpOperation::shuffle, 11, 0);
  ASSERT_EQ(threads.take_ready(), 0);
  threads.arrive_in_warp(0, 1, WarpOperation::shuffle, 99, 0);
  EXPECT_EQ(result, 10);
}

TEST(BlockThreads, DifferentOperationsDoNotMeet) {
  BlockThreads threads;
  threads.begin(2);
  threads.arrive_in_warp(0, 3, WarpOperation::sync, 0, 0);
  threads.arrive_in_warp(1, 3, WarpOperation::ballot, 0, 0);
  EXPECT_FALSE(threads.wake_the_patient());
  EXPECT_EQ(threads.describe_deadlock().size(), 2);
}

TEST(BlockThreads, LanesAreActiveTogetherOnlyAtTheSameSite) {
  BlockThreads threads;
  threads.begin(3);
  const uint64_t& first = threads.ask_active_mask(0, 7);
  const uint64_t& second = threads.ask_active_mask(1, 8);
  threads.ask_active_mask(2, 7);
  EXPECT_TRUE(threads.wake_the_patient());
  EXPECT_EQ(first, 0b101);
  EXPECT_EQ(second, 0b010);
}

}  // namespace
}  // namespace plcuda::device
