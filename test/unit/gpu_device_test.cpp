#include "keeper/device.hpp"
#include "support.hpp"

namespace plcuda::keeper {
namespace {

// Each test has a process of its own, since a fault spoils CUDA for the rest of one.
class GpuDeviceDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/dev/nvidiactl")) {
      GTEST_SKIP() << "needs an NVIDIA GPU";
    }
  }

  static void copy_a_byte_to(Block& block, uint64_t offset) {
    Batch::Piece piece{};
    piece.target = offset;
    piece.size = 1;
    block.fill({&piece, 1}, bytes_of(offset), nullptr);
  }
};

TEST_F(GpuDeviceDeathTest, ABlockCanBeDroppedAsSoonAsItIsMade) {
  const auto abandon_loads = [] {
    const std::unique_ptr<Device> gpu = open_gpu(0);
    for (int load = 0; load < 10; ++load) {
      // Clearing this one keeps the GPU from starting on the next.
      const std::unique_ptr<Block> large = gpu->allocate(gpu->capacity() / 4, false);
      gpu->allocate(1, false);
    }
    copy_a_byte_to(*gpu->allocate(1, false), 0);
    _exit(0);
  };
  EXPECT_EXIT(abandon_loads(), testing::ExitedWithCode(0), "");
}

TEST_F(GpuDeviceDeathTest, AFaultIsNoOrdinaryError) {
  const auto write_astray = [] {
    const std::unique_ptr<Device> gpu = open_gpu(0);
    try {
      copy_a_byte_to(*gpu->allocate(1, false), uint64_t{1} << 40);
    } catch (const DeviceLost&) {
      _exit(0);
    }
  };
  EXPECT_EXIT(write_astray(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace plcuda::keeper
