// What every function can use without an #include. Every function also pays the time to compile
// it, so it stays light.
#pragma once

#define PLCUDA_PROGRAM_HAS_BEGUN  // See plcuda/gpu/functional.

// NOLINTBEGIN(modernize-deprecated-headers): programs expect C's names in the global namespace.
#include <assert.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

#include <cuda_runtime.h>

#include "plcuda/abi.h"
#include "plcuda/classic/arrays.h"
#include "plcuda/classic/block_sums.h"
#include "plcuda/classic/call.h"
#include "plcuda/classic/kernels.h"
#include "plcuda/classic/old_runtime.h"
#include "plcuda/classic/postgres.h"
#include "plcuda/classic/types.h"
