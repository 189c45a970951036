// Finds a store's columns by name, and checks that they are what the function takes them for.
#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "channel/keeper_protocol.hpp"
#include "plcuda/classic/type_oids.h"
#include "plcuda/image.h"
#include "worker/arguments.hpp"
#include "worker/images.hpp"
#include "worker/typed/layouts.hpp"
#include "worker/typed/refusals.hpp"

namespace plcuda::worker::typed {
namespace {

using abi::Form;
using channel::ColumnType;
using channel::keeper::StoreArgument;
using Kind = abi::Element::Kind;
using Reading = abi::ColumnRequest::Reading;

bool is_number(uint32_t type) {
  constexpr uint32_t types[] = {PG_BOOLOID,   PG_INT2OID,   PG_INT4OID,   PG_INT8OID,
                                PG_FLOAT4OID, PG_FLOAT8OID, PG_NUMERICOID};
  return std::find(std::begin(types), std::end(types), type) != std::end(types);
}

std::optional<Reading> usual_reading(const ColumnType& type) {
  switch (type.form) {
    case Form::scalar:
    case Form::fixed:
      return Reading::column;
    case Form::array:
    case Form::vector:
    case Form::bits:
      return Reading::matrix;
    case Form::text:
    case Form::bytes:
      return Reading::strings;
    default:
      return is_number(type.type) ? std::optional(Reading::numbers) : std::nullopt;
  }
}

bool fits(const ColumnType& type, const abi::ColumnRequest& request) {
  if (request.reading == Reading::numbers) {
    return is_number(type.type);
  }
  if (usual_reading(type) !=
      (request.reading == Reading::arrays ? Reading::matrix : request.reading)) {
    return false;
  }
  if (type.form == Form::bits) {
    return request.element.kind == Kind::unsigned_integer && request.element.size <= 8;
  }
  return request.reading == Reading::strings || type.element == request.element;
}

std::string spell(std::optional<Reading> reading, abi::Element element) {
  if (!reading) {
    return "kern_get_datum_column";
  }
  switch (*reading) {
    case Reading::column:
      return fmt::format("column<{}>", channel::cpp_name(element));
    case Reading::matrix:
      return fmt::format("matrix<{}>", channel::cpp_name(element));
    case Reading::arrays:
      return fmt::format("arrays<{}>", channel::cpp_name(element));
    case Reading::numbers:
      return "numbers";
    case Reading::strings:
      break;
  }
  return "strings";
}

class Table {
 public:
  Table(int argument, const char* name) : name_(name) {
    const std::span<std::byte> bytes = argument_bytes(argument);
    if (bytes.empty()) {
      throw is_null(name);
    }
    image_ = static_cast<const std::byte*>(load<StoreArgument>(bytes.data()).address);
    const std::span<std::byte> rest = bytes.subspan(sizeof(StoreArgument));
    columns_ = {reinterpret_cast<const ColumnType*>(rest.data()), rest.size() / sizeof(ColumnType)};
  }

  size_t rows() const {
    return image_ != nullptr ? images::read<unsigned>(image_ + offsetof(kern_data_store, nitems))
                             : 0;
  }

  const ColumnType* find_if_any(std::string_view column) const {
    const auto found = std::find_if(columns_.begin(), columns_.end(), [column](const auto& each) {
      return !column.empty() && column == each.name;
    });
    return found != columns_.end() ? &*found : nullptr;
  }

  const ColumnType& find(std::string_view column) const {
    if (const ColumnType* const found = find_if_any(column)) {
      return *found;
    }
    std::string names;
    for (const ColumnType& each : columns_) {
      if (each.name[0] != '\0') {
        add_item(names, each.name);
      }
    }
    throw Error(sqlstate::undefined_column, "{} does not exist", subject(column))
        .detail("Its columns are: {}.", names);
  }

  size_t null_count(const ColumnType& type) const {
    if (image_ == nullptr) {
      return 0;
    }
    const kern_colmeta meta = meta_of(type);
    return meta.va_offset == 0 ? rows() : meta.null_count;
  }

  abi::Column open(const ColumnType& type, const abi::ColumnRequest& request) const {
    require_fit(type, request);
    abi::Column column{};
    column.rows = rows();
    column.type = type.type;
    column.form = type.form;
    if (column.rows == 0) {
      return column;
    }
    const kern_colmeta meta = meta_of(type);
    if (meta.va_offset == 0) {
      // Zeros serve as values, as a bitmap and as offsets. As an array they end with the call.
      abi::Array zeros;
      plcuda_array_create(&zeros, column.rows, 1, std::max(type.element.size, 4U));
      column.values = plcuda_gpu_array(&zeros, false);
      column.presence = column.values;
      return column;
    }
    const std::byte* const start = image_ + meta.va_offset * image::unit_bytes;
    column.values = start;
    if (request.reading == Reading::matrix ||
        (request.reading == Reading::arrays && meta.stride != 0)) {
      open_matrix(type, meta, request.element.size, column);
    } else if (meta.null_count != 0) {
      column.presence =
          meta.attlen > 0 ? start + round_up(column.rows * meta.stride, image::unit_bytes) : start;
    }
    return column;
  }

 private:
  std::string subject(std::string_view column) const {
    return fmt::format(R"(column "{}" of argument "{}")", column, name_);
  }

  kern_colmeta meta_of(const ColumnType& type) const {
    return images::read<kern_colmeta>(image_ + sizeof(kern_data_store) +
                                      (&type - columns_.data()) * sizeof(kern_colmeta));
  }

  void require_fit(const ColumnType& type, const abi::ColumnRequest& request) const {
    if (!fits(type, request)) {
      throw Error(sqlstate::datatype_mismatch, "{} has type {}", subject(type.name), type.type_name)
          .detail("The function asked for {}.", spell(request.reading, request.element))
          .hint("Read it with {}.", spell(usual_reading(type), type.element));
    }
    if (type.is_compressed && request.reading != Reading::matrix) {
      throw Error(sqlstate::feature_not_supported, "{} is compressed", subject(type.name))
          .hint("Set its option \"compression\" to none, or expand its values in a kernel.");
    }
    if (const size_t nulls = null_count(type); nulls != 0 && !request.allows_nulls) {
      throw Error(sqlstate::null_value_not_allowed, "{} contains NULLs", subject(type.name))
          .detail("{} of its {} rows are NULL.", nulls, rows())
          .hint("Pass plcuda::allow_nulls after the name, and test is_null(row).");
    }
  }

  static size_t first_present_row(const std::byte* offsets, size_t rows) {
    size_t row = 0;
    for (size_t batch = 256; row < rows; batch *= 2) {
      const size_t count = std::min(batch, rows - row);
      const std::byte* next =
          images::read(offsets + row * sizeof(uint32_t), count * sizeof(uint32_t));
      for (const size_t end = row + count; row < end; ++row, next += sizeof(uint32_t)) {
        if (load<uint32_t>(next) != 0) {
          return row;
        }
      }
    }
    return 0;
  }

  void open_matrix(const ColumnType& type, const kern_colmeta& meta, size_t element_size,
                   abi::Column& column) const {
    if (meta.stride == 0 || meta.stride % element_size != 0) {
      throw Error(sqlstate::datatype_mismatch, "{} is not a matrix", subject(type.name))
          .detail(
              "Its values differ in length, are compressed or hold NULL elements, or most of its "
              "rows are NULL.")
          .hint("Read it with arrays<T>.");
    }
    const auto* const start = static_cast<const std::byte*>(column.values);
    const size_t row = meta.null_count != 0 ? first_present_row(start, column.rows) : 0;
    const std::byte* const value = start + meta.values_offset + row * meta.stride;
    const size_t bytes = length_of(images::read(value, length_header_size)) - meta.payload_offset;
    column.values = start + meta.values_offset + meta.payload_offset;
    column.presence = meta.null_count != 0 ? start : nullptr;
    column.width = round_up(bytes, element_size) / element_size;
    column.stride = meta.stride / element_size;
    column.header_size = meta.payload_offset;
  }

  const char* name_;
  const std::byte* image_;  // Null if there are no rows.
  std::span<const ColumnType> columns_;
};

}  // namespace
}  // namespace plcuda::worker::typed

using plcuda::abi::Chars;
using plcuda::abi::ColumnRequest;
using plcuda::worker::typed::Table;

bool plcuda_table_is_null(int argument) { return plcuda::worker::argument_bytes(argument).empty(); }

size_t plcuda_table_rows(int argument, const char* name) { return Table(argument, name).rows(); }

bool plcuda_table_has_column(int argument, const char* name, Chars column,
                             const ColumnRequest* request) {
  const auto* const type = Table(argument, name).find_if_any({column.data, column.size});
  return type != nullptr && (request == nullptr || plcuda::worker::typed::fits(*type, *request));
}

plcuda::abi::ColumnFacts plcuda_table_facts(int argument, const char* name, Chars column) {
  const Table table(argument, name);
  const auto& type = table.find({column.data, column.size});
  return {type.type, type.type_name, table.null_count(type)};
}

void plcuda_table_column(plcuda::abi::Column* found, int argument, const char* name, Chars column,
                         ColumnRequest request) {
  const Table table(argument, name);
  *found = table.open(table.find({column.data, column.size}), request);
}
