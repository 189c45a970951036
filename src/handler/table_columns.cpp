#include "handler/table_columns.hpp"

#include <map>

#include "language/value_type.hpp"
#include "pg/catalog.hpp"

namespace plcuda::handler {
namespace {

using namespace language;

constexpr size_t most_cached = 64;

std::map<uint64_t, std::vector<channel::ColumnType>> by_layout;

channel::ColumnType describe(const gstore::Column& column) {
  channel::ColumnType described{};
  described.form = abi::Form::opaque;
  if (column.is_dropped()) {
    return described;
  }
  strlcpy(described.name, column.name.c_str(), sizeof described.name);
  strlcpy(described.type_name, pg::type_name(column.type).c_str(), sizeof described.type_name);
  described.is_compressed = column.compressed;
  if (const std::optional<ValueType> type = ValueType::describe(column.type)) {
    const CppType in_cpp = type->in_cpp();
    described.type = type->base;
    described.form = in_cpp.form;
    described.element = in_cpp.element;
  }
  return described;
}

}  // namespace

std::span<const channel::ColumnType> column_types_of(const gstore::Store& store) {
  if (const auto cached = by_layout.find(store.layout_hash); cached != by_layout.end()) {
    return cached->second;
  }
  std::vector<channel::ColumnType> columns;
  std::transform(store.columns.begin(), store.columns.end(), std::back_inserter(columns), describe);
  if (by_layout.size() == most_cached) {
    by_layout.clear();
  }
  return by_layout[store.layout_hash] = std::move(columns);
}

}  // namespace plcuda::handler
