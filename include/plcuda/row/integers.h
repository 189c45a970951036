// NVRTC has none of the C library's headers. These are the types of a 64-bit Linux.
#pragma once

#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
#else
#include <stdint.h>  // NOLINT(modernize-deprecated-headers): C's names are to be global.
#endif
