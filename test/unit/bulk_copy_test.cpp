#include "base/bulk_copy.hpp"

#include <csignal>
#include <cstring>
#include <numeric>

#include "support.hpp"

namespace plcuda {
namespace {

constexpr size_t megabyte = size_t{1} << 20;
constexpr std::byte untouched{0xee};

std::vector<uint32_t> counting(size_t bytes) {
  std::vector<uint32_t> numbers(bytes / sizeof(uint32_t));
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

// 0 leaves the number of threads to bulk_copy.
class BulkCopyThreads : public testing::TestWithParam<unsigned> {};

TEST_P(BulkCopyThreads, CopiesExactlyItsRangeAtAnyAlignment) {
  test::PollingWaiter waiter;
  const std::vector<uint32_t> numbers = counting(70 * megabyte);
  for (const size_t size : {size_t{0}, size_t{77}, 4 * megabyte + 1, 69 * megabyte + 5}) {
    const auto source = std::as_bytes(std::span(numbers)).subspan(size % 13, size);
    std::vector<std::byte> target(size + 4, untouched);
    if (GetParam() == 0) {
      bulk_copy(&target[3], source, waiter);
    } else {
      bulk_copy(&target[3], source, waiter, GetParam());
    }
    EXPECT_EQ(std::memcmp(&target[3], source.data(), size), 0) << size;
    EXPECT_EQ(target[2], untouched);
    EXPECT_EQ(target.back(), untouched);
  }
}

INSTANTIATE_TEST_SUITE_P(, BulkCopyThreads, testing::Values(0, 1, 2, 4));

TEST(BulkCopy, StopsAtACancelWithSignalsAsTheyWere) {
  const std::vector<uint32_t> numbers = counting(70 * megabyte);
  std::vector<std::byte> target(70 * megabyte, untouched);
  test::CancellingWaiter waiter(1);
  EXPECT_THROW(bulk_copy(target.data(), std::as_bytes(std::span(numbers)), waiter, 2),
               test::Cancelled);
  EXPECT_NE(target.front(), untouched);
  EXPECT_EQ(target.back(), untouched);

  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGINT), 0);
}

}  // namespace
}  // namespace plcuda
