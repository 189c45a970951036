#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "matrix/pacer.hpp"
#include "matrix/shape.hpp"
#include "matrix/transpose.hpp"

namespace plcuda::matrix {
namespace {

class Transpose : public testing::TestWithParam<size_t> {
 protected:
  // Both matrices start one element into their buffers, off any vector's alignment, and the
  // target's margins must stay as they were.
  void expect_transposes(Shape shape) {
    const size_t size = GetParam();
    std::vector<std::byte> source((shape.elements() + 1) * size);
    std::generate(source.begin(), source.end(), [&] { return static_cast<std::byte>(random_()); });
    std::vector<std::byte> target((shape.elements() + 2) * size, std::byte{0x5a});

    std::vector<std::byte> expected = target;
    for (size_t row = 0; row < shape.height; ++row) {
      for (size_t column = 0; column < shape.width; ++column) {
        std::copy_n(&source[(1 + row * shape.width + column) * size], size,
                    &expected[(1 + column * shape.height + row) * size]);
      }
    }
    transpose(source.data() + size, target.data() + size, shape.height, shape.width, size, [] {});
    EXPECT_TRUE(target == expected) << shape.height << " x " << shape.width;
  }

 private:
  std::minstd_rand random_{1};
};

TEST_P(Transpose, HandlesEveryRemainderOfAVector) {
  for (size_t height = 0; height <= 35; ++height) {
    for (size_t width = 0; width <= 35; ++width) {
      expect_transposes({height, width});
    }
  }
}

TEST_P(Transpose, HandlesTheEdgesOfTiles) {
  for (const size_t height : {63, 64, 65, 128, 129, 257, 512, 513, 1030}) {
    for (const size_t width : {127, 128, 129, 300}) {
      expect_transposes({height, width});
    }
  }
}

TEST_P(Transpose, HandlesNarrowAndFlatMatrices) {
  for (const size_t few : {1, 2, 3, 7, 16, 17}) {
    expect_transposes({few, 70'001});
    expect_transposes({70'001, few});
  }
}

TEST_P(Transpose, ReachesACheckpointInEveryShape) {
  const size_t elements = 8 * Pacer::interval / GetParam();
  const std::vector<std::byte> source(8 * Pacer::interval);
  std::vector<std::byte> target(source.size());
  for (const size_t height : {size_t{1}, size_t{2}, size_t{1024}, elements / 2, elements}) {
    int calls = 0;
    transpose(source.data(), target.data(), height, elements / height, GetParam(),
              [&] { ++calls; });
    EXPECT_GE(calls, 7) << height;
  }
}

TEST_P(Transpose, StopsWhenTheCheckpointThrows) {
  const std::vector<std::byte> source(size_t{2048} * 2048 * GetParam(), std::byte{1});
  std::vector<std::byte> target(source.size());
  EXPECT_THROW(transpose(source.data(), target.data(), 2048, 2048, GetParam(),
                         [] { throw std::runtime_error("cancelled"); }),
               std::runtime_error);
  EXPECT_EQ(target.back(), std::byte{0});
}

INSTANTIATE_TEST_SUITE_P(ElementSizes, Transpose, testing::Values(1, 2, 4, 8));

}  // namespace
}  // namespace plcuda::matrix
