// A query on a store's image, as an argument: a StoreArgument, a QueryRequest, the keys of its
// lists, and its compiled kernel. The kernel comes each time, so a worker never has to ask for it.
#pragma once

#include <chrono>

#include "channel/protocol.hpp"
#include "plcuda/query/abi.h"

namespace plcuda::channel {

enum class QueryMode : uint8_t { totals, rows, mask };

struct QueryRequest {
  QueryMode mode;
  ModuleKey kernel_key;
  uint64_t kernel_bytes;
  uint64_t key_count;

  uint32_t results;  // Aggregates, or values of a row.
  uint32_t column_count;
  uint16_t columns[query::most_columns];  // By their places in the image.
  query::Parameters parameters;

  // For `rows`. The reply may end sooner, at a whole group, to stay near `most_rows`.
  uint32_t begin;
  uint32_t end;
  uint32_t most_rows;
};

// Followed by each block's partial aggregates, or by the selected rows.
struct QueryReply {
  uint32_t length_header;
  uint32_t end;  // Of the rows that it covers.
  query::Obstacle obstacle;
  std::chrono::nanoseconds kernel_time;
};

// What a call fails with when the condition of its row filter does.
inline constexpr SqlState filter_failure{"22000"};

}  // namespace plcuda::channel
