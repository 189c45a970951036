#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "base/error.hpp"
#include "matrix/bits.hpp"
#include "matrix/row_stack.hpp"

namespace plcuda::matrix {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ResultOf;
using testing::Throws;

const Checkpoint carry_on = [] {};

class CountingArena : public std::pmr::monotonic_buffer_resource {
 public:
  size_t allocated = 0;

 private:
  void* do_allocate(size_t bytes, size_t alignment) override {
    allocated += bytes;
    return monotonic_buffer_resource::do_allocate(bytes, alignment);
  }
};

auto throws_with_detail(const char* text) {
  return Throws<Error>(
      ResultOf([](const Error& error) { return error.detail(); }, HasSubstr(text)));
}

TEST(RowStack, KeepsRowsInOrderAndWastesLittle) {
  for (const size_t width : {1, 3, 61, 5000, 150'000, 300'000}) {
    CountingArena arena;
    RowStack stack(sizeof(int), arena);
    std::vector<int> values(1'500'000 / width * width);
    std::iota(values.begin(), values.end(), 0);
    for (size_t at = 0; at < values.size(); at += width) {
      std::memcpy(stack.add_row(width), &values[at], width * sizeof(int));
    }
    EXPECT_EQ(stack.shape(), (Shape{values.size() / width, width}));
    EXPECT_LE(arena.allocated, values.size() * sizeof(int) * 23 / 20) << width;

    std::vector<int> copy(values.size());
    int checkpoints = 0;
    stack.copy_to(reinterpret_cast<std::byte*>(copy.data()), [&] { ++checkpoints; });
    EXPECT_GE(checkpoints, 3) << width;
    EXPECT_TRUE(copy == values) << width;
  }
}

TEST(RowStack, NamesTheRowOfAnotherLength) {
  for (const auto& widths : {std::pair{2, 3}, std::pair{2, 0}, std::pair{0, 2}}) {
    CountingArena arena;
    RowStack stack(1, arena);
    stack.add_row(widths.first);
    stack.add_row(widths.first);
    EXPECT_THAT([&] { stack.add_row(widths.second); }, throws_with_detail("Input row 3 "));
  }
}

TEST(RowStack, RefusesTheFirstRowPastTheLimitWithoutTakingMemory) {
  CountingArena arena;
  RowStack stack(1, arena);
  const size_t third = max_array_elements / 3;
  for (int row = 0; row < 3; ++row) {
    stack.add_row(third);
  }
  const size_t before = arena.allocated;
  EXPECT_THAT([&] { stack.add_row(third); }, throws_with_detail("input row 4 "));
  EXPECT_EQ(arena.allocated, before);
}

TEST(ArrayLimit, IsOnElementsForSmallTypesAndOnBytesForLargeOnes) {
  EXPECT_NO_THROW(check_fits_in_array({134'217'727, 1}, 4));
  EXPECT_THROW(check_fits_in_array({134'217'728, 1}, 4), Error);
  EXPECT_NO_THROW(check_fits_in_array({134'217'724, 1}, 8));
  EXPECT_THROW(check_fits_in_array({134'217'725, 1}, 8), Error);
  // A second dimension takes the room of one element.
  EXPECT_NO_THROW(check_fits_in_array({1, 134'217'723}, 8));
  EXPECT_THROW(check_fits_in_array({1, 134'217'724}, 8), Error);
}

TEST(ArrayLimit, HoldsWhereTheProductOverflows) {
  EXPECT_THROW(check_fits_in_array({size_t{1} << 32, size_t{1} << 32}, 1), Error);
}

TEST(PackBits, PutsTheFirstBitHighestAndPadsWithZeros) {
  const std::vector<uint8_t> bytes{0x80, 0x01, 0x02, 0x03, 0xff, 0xc0, 0xee, 0xee};
  std::vector<uint32_t> words(3, 7);
  pack_bits(reinterpret_cast<const std::byte*>(bytes.data()),
            reinterpret_cast<std::byte*>(words.data()), 42, carry_on);
  EXPECT_THAT(words, ElementsAre(0x80010203, 0xffc00000, 7));
}

}  // namespace
}  // namespace plcuda::matrix
