// The layout of a store's image in device memory. The server writes it, and programs read it.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(bugprone-reserved-identifier): programs use this name.
#define GSTORE_FDW_FORMAT__PGSTROM 50
#define KDS_FORMAT_COLUMN 5

// No image is shorter, so this much can be copied before the length is known.
#define KDS_LEAST_LENGTH 4096

// A column. The fields whose names start with "va_" count in units of 8 bytes.
struct kern_colmeta {
  char attbyval;
  char attalign;  // In bytes.
  short attlen;
  short attnum;
  unsigned short payload_offset;  // With a stride: from the start of a value to its elements.
  unsigned atttypid;
  int atttypmod;
  unsigned long long va_offset;  // From the start of the image. 0 if every row is NULL.
  unsigned long long va_length;
  unsigned long long values_offset;  // With a stride: from the start of the column to row 0.
  unsigned stride;                   // From one row's value to the next. 0 if that varies.
  unsigned null_count;
};

// The head of an image. A name of 64 bytes for each column follows the columns.
struct kern_data_store {
  size_t length;
  unsigned nitems;
  unsigned ncols;
  unsigned table_oid;
  char format;
  char reserved[43];
  kern_colmeta colmeta[];
};

namespace plcuda::image {

inline constexpr unsigned unit_bytes = 8;
inline constexpr unsigned name_bytes = 64;

}  // namespace plcuda::image
