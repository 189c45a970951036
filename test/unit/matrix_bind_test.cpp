#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "matrix/bind.hpp"
#include "matrix/block_list.hpp"

namespace plcuda::matrix {
namespace {

using Bytes = std::vector<std::byte>;

const Checkpoint carry_on = [] {};
constexpr std::byte unwritten{0xa5};

// Element by element, from the definition.
Bytes bind_slowly(Axis axis, const std::vector<Block>& blocks, Shape result, size_t size) {
  Bytes bytes(result.elements() * size);
  size_t top = 0;
  size_t left = 0;
  for (const Block& block : blocks) {
    for (size_t i = 0; i < block.shape.elements(); ++i) {
      const size_t at = (top + i / block.shape.width) * result.width + left + i % block.shape.width;
      std::copy_n(block.values + (block.layout == Layout::uniform ? 0 : i * size), size,
                  &bytes[at * size]);
    }
    if (!block.shape.empty()) {
      top += axis == Axis::rows ? block.shape.height : 0;
      left += axis == Axis::columns ? block.shape.width : 0;
    }
  }
  return bytes;
}

class Bind : public testing::TestWithParam<std::tuple<Axis, size_t>> {
 protected:
  Bind() {
    std::generate(noise_.begin(), noise_.end(), [&] { return static_cast<std::byte>(random_()); });
  }

  size_t up_to(size_t limit) { return random_() % (limit + 1); }

  std::vector<Block> random_blocks(size_t count, Shape limit) {
    std::vector<Block> blocks(count);
    for (Block& block : blocks) {
      block = {{up_to(limit.height), up_to(limit.width)}, &noise_[up_to(1000)]};
    }
    return blocks;
  }

  void expect_binds(const std::vector<Block>& blocks) {
    Shape shape;
    for (const Block& block : blocks) {
      shape = bound_shape(axis, shape, block.shape);
    }
    Bytes expected = bind_slowly(axis, blocks, shape, size);
    expected.push_back(unwritten);
    Bytes target(expected.size(), unwritten);
    bind_blocks(axis, blocks, target.data(), size, carry_on);
    EXPECT_TRUE(target == expected) << shape.height << " x " << shape.width;
  }

  void expect_list_binds(const std::vector<Block>& blocks) {
    std::pmr::monotonic_buffer_resource arena;
    BlockList list(axis, size, arena);
    for (const Block& block : blocks) {
      list.add(block.shape, block.values, 1, carry_on);
    }
    Bytes target(list.shape().elements() * size, unwritten);
    list.copy_to(target.data(), carry_on);
    EXPECT_TRUE(target == bind_slowly(axis, blocks, list.shape(), size));
  }

  const Axis axis = std::get<0>(GetParam());
  const size_t size = std::get<1>(GetParam());

 private:
  std::minstd_rand random_{1};
  Bytes noise_ = Bytes(size_t{2} << 20);
};

TEST_P(Bind, PadsBlocksOfAnyShape) {
  for (const Shape limit : {Shape{3, 3}, Shape{40, 40}, Shape{20'000, 3}, Shape{40, 3000}}) {
    for (int round = 0; round < 25; ++round) {
      expect_binds(random_blocks(1 + up_to(3), limit));
    }
  }
}

TEST_P(Bind, RepeatsAScalarOnEitherSide) {
  for (const Shape limit : {Shape{3, 3}, Shape{50'000, 2}, Shape{1, 200'000}}) {
    for (const Block& matrix : random_blocks(10, limit)) {
      const Block scalar = scalar_block(axis, matrix.values + 1, matrix.shape);
      expect_binds({matrix, scalar});
      expect_binds({scalar, matrix});
    }
  }
}

TEST_P(Bind, ListGivesTheSameWhetherOrNotItMergesBlocks) {
  for (const Shape limit : {Shape{1, 1}, Shape{1, 4}, Shape{4, 1}, Shape{2, 2}, Shape{30, 30}}) {
    expect_list_binds(random_blocks(500, limit));
  }
}

TEST_P(Bind, ListTakesRunsOfEqualVectors) {
  std::vector<Block> blocks;
  for (const size_t height : {70, 3, 150}) {
    for (Block block : random_blocks(3000, {})) {
      block.shape = {height, 1};
      blocks.push_back(block);
    }
  }
  expect_list_binds(blocks);
}

TEST_P(Bind, ReachesACheckpointInEveryShape) {
  const size_t elements = 4 * Pacer::interval / size;
  const Bytes source(4 * Pacer::interval);
  Bytes target(2 * source.size());
  for (const size_t height : {size_t{1}, size_t{1024}, elements}) {
    const Block block{{height, elements / height}, source.data()};
    int calls = 0;
    bind_blocks(axis, std::vector{block, block}, target.data(), size, [&] { ++calls; });
    EXPECT_GE(calls, 7) << height;
  }
}

INSTANTIATE_TEST_SUITE_P(AxesAndElementSizes, Bind,
                         testing::Combine(testing::Values(Axis::rows, Axis::columns),
                                          testing::Values(1, 2, 4, 8)));

TEST(BoundShape, AddsAlongTheAxisAndPadsAcrossIt) {
  EXPECT_EQ(bound_shape(Axis::rows, {2, 3}, {4, 1}), (Shape{6, 3}));
  EXPECT_EQ(bound_shape(Axis::columns, {2, 3}, {4, 1}), (Shape{4, 4}));
  EXPECT_EQ(bound_shape(Axis::rows, {5, 0}, {4, 1}), (Shape{4, 1}));
}

TEST(BlockList, RefusesAnOversizedResultBeforeReadingTheInput) {
  BlockList list(Axis::rows, 4, *std::pmr::null_memory_resource());
  EXPECT_THROW(list.add({20'000, 20'000}, nullptr, 1, carry_on), Error);
}

}  // namespace
}  // namespace plcuda::matrix
