#include "base/error.hpp"

#include <gtest/gtest.h>

namespace plcuda {
namespace {

TEST(Error, TreatsArgumentsAsText) {
  const Error error = Error(sqlstate::syntax_error, "bad {}", "{%s}").detail("{}", 1).hint("Try.");
  EXPECT_EQ(error.message(), "bad {%s}");
  EXPECT_EQ(error.detail(), "1");
  EXPECT_EQ(error.hint(), "Try.");
}

TEST(Error, GivesAFullDiskItsOwnState) {
  const Error error = os_error("write", ENOSPC);
  EXPECT_EQ(error.state(), sqlstate::disk_full);
  EXPECT_EQ(error.message(), "could not write: No space left on device");
}

}  // namespace
}  // namespace plcuda
