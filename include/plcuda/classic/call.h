// What host code can ask about its call, and how it ends the call with an error.
#pragma once

#include <assert.h>

#include "plcuda/abi.h"

#define PLCUDA_ARG_ISNULL(index) plcuda_argument_is_null(index)

#define EEXIT(...) plcuda_fail(__FILE__, __LINE__, 0, __VA_ARGS__)
#define CUEXIT(status, ...) plcuda_fail(__FILE__, __LINE__, (int)(status), __VA_ARGS__)
#define Assert(condition) assert(condition)
