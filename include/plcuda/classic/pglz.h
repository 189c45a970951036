// The values of a column with compression 'pglz'. Those that would not shrink are left plain.
#pragma once

#include "plcuda/classic/postgres.h"

#define VARATT_IS_COMPRESSED(value) ((*(const cl_uchar*)(value)&3) == 2)
#define TOAST_COMPRESS_HDRSZ 8
#define TOAST_COMPRESS_RAWSIZE(value) (((const cl_int*)(value))[1] & 0x3fffffff)
#define TOAST_COMPRESS_RAWDATA(value) ((char*)(value) + TOAST_COMPRESS_HDRSZ)

// Returns raw_size, or -1 unless the source expands to exactly that many bytes.
//
// Each control byte describes eight items, lowest bit first. 0 is a literal byte. 1 is a copy of
// earlier output: 4 bits of length and 12 of distance, then a byte more of length if that was 15.
__host__ __device__ inline cl_int pglz_decompress(const char* source, cl_int source_length,
                                                  char* dest, cl_int raw_size) {
  constexpr cl_int shortest_copy = 3;
  constexpr cl_int long_copy = 15;
  const auto* const in = reinterpret_cast<const cl_uchar*>(source);
  cl_int read = 0;
  cl_int written = 0;
  // The bit above the flags counts them off.
  for (cl_uint flags = 1; read < source_length && written < raw_size; flags >>= 1) {
    if (flags == 1) {
      flags = in[read++] | 0x100U;
    }
    const bool is_copy = (flags & 1) != 0;
    if (source_length - read < (!is_copy                                               ? 1
                                : read < source_length && (in[read] & 15) == long_copy ? 3
                                                                                       : 2)) {
      return -1;
    }
    if (!is_copy) {
      dest[written++] = source[read++];
      continue;
    }
    cl_int length = in[read] & 15;
    const cl_int distance = (in[read] >> 4) << 8 | in[read + 1];
    read += 2;
    length += shortest_copy + (length == long_copy ? in[read++] : 0);
    if (distance == 0 || distance > written || length > raw_size - written) {
      return -1;
    }
    for (const cl_int end = written + length; written < end; ++written) {
      dest[written] = dest[written - distance];
    }
  }
  return read == source_length && written == raw_size ? raw_size : -1;
}
