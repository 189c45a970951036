// Scalar type names.
#pragma once

#include <cstdint>

#include "plcuda/classic/type_oids.h"

using cl_bool = char;  // Built with -fsigned-char.
using cl_char = char;
using cl_uchar = unsigned char;
using cl_short = short;
using cl_ushort = unsigned short;
using cl_int = int;
using cl_uint = unsigned int;
using cl_long = long long;  // The type that atomicAdd and its kin take.
using cl_ulong = unsigned long long;
using cl_float = float;
using cl_double = double;

// <cuda_fp16.h> takes almost a second to compile, so only a program that names the type gets it.
using cl_half = struct __half;  // NOLINT(bugprone-reserved-identifier): the name is CUDA's.

using Datum = uintptr_t;
