#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common.hpp"
