// A set, or one row of several columns, in the result buffer:
//
//   | RowsHeader | a RowsColumn for each column | the columns' parts, each on an 8-byte boundary |
//
// Values of one length lie side by side, NULLs' places included. Others follow each other, each on
// an 8-byte boundary and with its length header, and a NULL has none.
#pragma once

#include <cstdint>

namespace plcuda::channel {

inline constexpr uint64_t rows_alignment = 8;

struct RowsHeader {
  uint64_t rows;
  uint64_t columns;
};

// Offsets count from the header.
struct RowsColumn {
  uint64_t nulls_offset;  // Of a byte a row, which is not 0 for a NULL. 0 if there are none.
  uint64_t values_offset;
  uint64_t values_size;  // 0 if every row is NULL.
};

}  // namespace plcuda::channel
