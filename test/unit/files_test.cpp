#include "base/files.hpp"

#include <thread>

#include "support.hpp"

namespace plcuda {
namespace {

class FileChangeTest : public testing::Test {
 protected:
  const ScratchDirectory scratch = test::scratch_directory();
  const Path path = scratch.path() / "file";
};

// Reading a file's times is what makes Linux give its next change an exact one.
TEST_F(FileChangeTest, AChangeJustBeforeTheStartDoesNotCount) {
  for (int round = 0; round < 1000; ++round) {
    write_file(path, "before");
    ASSERT_FALSE(has_changed_since(path, WallClock::now()));
  }
}

TEST_F(FileChangeTest, AChangeAfterTheStartCountsAtOnce) {
  const WallClock::time_point start = WallClock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Several ticks of a coarse clock.
  for (int round = 0; round < 1000; ++round) {
    write_file(path, "after");
    ASSERT_TRUE(has_changed_since(path, start));
  }
}

}  // namespace
}  // namespace plcuda
