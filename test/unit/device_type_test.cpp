#include "compiler/device_type.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace plcuda::compiler {
namespace {

class Machine : public testing::Test {
 protected:
  void add_file(const Path& path, std::string_view contents = "") const {
    std::filesystem::create_directories((root_.path() / path).parent_path());
    write_file(root_.path() / path, contents);
  }

  void add_pci_device(const char* slot, const char* vendor, const char* kind) const {
    add_file(Path("sys/bus/pci/devices") / slot / "vendor", vendor);
    add_file(Path("sys/bus/pci/devices") / slot / "class", kind);
  }

  bool has_gpu() const { return has_nvidia_gpu(root_.path()); }

 private:
  ScratchDirectory root_ = test::scratch_directory();
};

TEST_F(Machine, WithNothingToSeeHasNoGpu) { EXPECT_FALSE(has_gpu()); }

TEST_F(Machine, WithOtherDevicesHasNoGpu) {
  add_pci_device("0000:00:02.0", "0x8086\n", "0x030000\n");
  add_pci_device("0000:00:03.0", "0x10de\n", "0x060400\n");
  EXPECT_FALSE(has_gpu());
}

TEST_F(Machine, ThatHasLostItsDriverStillHasAGpu) {
  add_pci_device("0000:18:00.0", "0x10de\n", "0x030200\n");
  EXPECT_TRUE(has_gpu());
}

TEST_F(Machine, ThatShowsOnlyTheDriverHasAGpu) {
  add_file("dev/nvidiactl");
  EXPECT_TRUE(has_gpu());
}

}  // namespace
}  // namespace plcuda::compiler
