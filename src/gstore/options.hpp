// The options of a store and of its columns.
#pragma once

#include <optional>
#include <string>

#include "pg/lists.hpp"

namespace plcuda::gstore {

// Both take a list of DefElem, and throw if it has anything wrong.

struct TableOptions {
  explicit TableOptions(const List* options);

  std::optional<int> pinning;
  bool durable = true;
  bool resident = false;
  std::optional<std::string> query;
};

struct ColumnOptions {
  explicit ColumnOptions(const List* options);

  bool compressed = false;
  std::optional<std::string> query_column;
};

}  // namespace plcuda::gstore
