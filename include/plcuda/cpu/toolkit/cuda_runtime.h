// This directory stands in for the toolkit's on the CPU device. nvcc includes this header in every
// program, with all that device code can call.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): programs expect C's names in the global namespace.
#include <ctype.h>
#include <time.h>
// NOLINTEND(modernize-deprecated-headers)

#include <new>

#include "plcuda/cpu/atomics.h"
#include "plcuda/cpu/barriers.h"
#include "plcuda/cpu/bits.h"
#include "plcuda/cpu/conversions.h"
#include "plcuda/cpu/hardware.h"
#include "plcuda/cpu/launch.h"
#include "plcuda/cpu/maths.h"
#include "plcuda/cpu/runtime_templates.h"
