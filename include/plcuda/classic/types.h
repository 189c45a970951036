// Scalar type names, and the OIDs of the common SQL types.
#pragma once

#include <cstdint>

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

#define PG_BOOLOID 16
#define PG_BYTEAOID 17
#define PG_INT8OID 20
#define PG_INT2OID 21
#define PG_INT4OID 23
#define PG_TEXTOID 25
#define PG_FLOAT4OID 700
#define PG_FLOAT8OID 701
#define PG_BPCHAROID 1042
#define PG_VARCHAROID 1043
#define PG_DATEOID 1082
#define PG_TIMEOID 1083
#define PG_TIMESTAMPOID 1114
#define PG_TIMESTAMPTZOID 1184
#define PG_INTERVALOID 1186
#define PG_NUMERICOID 1700
