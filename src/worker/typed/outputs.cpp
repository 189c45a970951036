#include "worker/typed/outputs.hpp"

#include <vector>

#include "base/bytes.hpp"
#include "channel/rows.hpp"
#include "worker/per_lane.hpp"
#include "worker/typed/arrays.hpp"
#include "worker/typed/strings.hpp"
#include "worker/typed/value_writer.hpp"

namespace plcuda::worker::typed::outputs {
namespace {

using channel::rows_alignment;
using channel::RowsColumn;
using channel::RowsHeader;
using Kind = abi::Value::Kind;

struct Output {
  bool is_null() const {
    return value.kind == Kind::null || (value.kind == Kind::pointer && value.pointer == nullptr);
  }

  bool has_a_row_of_elements() const {
    return type.form == abi::Form::array || type.form == abi::Form::vector;
  }

  size_t rows() const {
    if (value.kind == Kind::strings) {
      return strings::items_of(value.word).size();
    }
    const Array& array = arrays::find(value.array);
    return has_a_row_of_elements() ? array.shape().height : array.size();
  }

  abi::OutputType type;
  abi::Value value;
};

PerLane<std::vector<Output>> all;

size_t count_rows() {
  if (!all->front().type.is_set) {
    return 1;
  }
  const Output* first = nullptr;
  for (const Output& output : *all) {
    if (output.is_null()) {
      continue;
    }
    first = first != nullptr ? first : &output;
    if (output.rows() != first->rows()) {
      throw channel::invalid_result("columns of different lengths")
          .detail(R"(Column "{}" has {} rows, and column "{}" has {}.)", first->type.name,
                  first->rows(), output.type.name, output.rows());
    }
  }
  return first != nullptr ? first->rows() : 0;
}

// Returns their offset, or 0.
size_t add_nulls(ValueWriter& writer, const Output& output, size_t rows) {
  if (!output.is_null() && (!output.type.is_set || output.has_a_row_of_elements())) {
    return 0;
  }
  const size_t offset = writer.size();
  if (output.is_null()) {
    std::fill_n(writer.extend(rows), rows, std::byte{1});
  } else if (output.value.kind == Kind::strings) {
    std::byte* flag = writer.extend(rows);
    for (const abi::Chars& item : strings::items_of(output.value.word)) {
      *flag++ = std::byte{item.data == nullptr};
    }
  } else if (Array& array = arrays::find(output.value.array); arrays::nulls_of(array) != nullptr) {
    writer.add_elements(*array.mask());
  } else {
    return 0;
  }
  return offset;
}

void add_values(ValueWriter& writer, const Output& output, size_t rows) {
  if (!output.type.is_set) {
    writer.add_value(output.type, output.value);
  } else if (output.value.kind == Kind::strings) {
    for (const abi::Chars& item : strings::items_of(output.value.word)) {
      if (item.data != nullptr) {
        writer.add_chars(output.type, item);
        writer.align(rows_alignment);
      }
    }
  } else if (Array& array = arrays::find(output.value.array); output.has_a_row_of_elements()) {
    const std::byte* const nulls = arrays::nulls_of(array);
    for (size_t row = 0; row < rows; ++row) {
      writer.add_row(output.type, array, nulls, row);
      writer.align(rows_alignment);
    }
  } else {
    writer.add_elements(array);
  }
}

void add_rows(ValueWriter& writer) {
  const RowsHeader header{.rows = count_rows(), .columns = all->size()};
  std::memcpy(writer.extend(sizeof header + all->size() * sizeof(RowsColumn)), &header,
              sizeof header);
  for (size_t i = 0; i < all->size(); ++i) {
    RowsColumn column{};
    column.nulls_offset = add_nulls(writer, (*all)[i], header.rows);
    writer.align(rows_alignment);
    column.values_offset = writer.size();
    if (!(*all)[i].is_null()) {
      add_values(writer, (*all)[i], header.rows);
    }
    writer.align(rows_alignment);
    column.values_size = writer.size() - column.values_offset;
    std::memcpy(writer.at(sizeof header + i * sizeof column), &column, sizeof column);
  }
}

}  // namespace

bool any() { return !all->empty(); }

channel::Reply export_to(channel::SharedBuffer& buffer, channel::ResultLayout layout,
                         const Arguments& arguments) {
  arrays::return_to_device();  // So that what a library has written since is fetched.
  ValueWriter writer(buffer, arguments);
  if (layout.kind == channel::ResultLayout::Kind::rows) {
    add_rows(writer);
  } else if (all->front().is_null()) {
    return {};
  } else {
    writer.add_value(all->front().type, all->front().value);
  }
  return {.kind = channel::Reply::Kind::value, .word = writer.size()};
}

void end_call() { all->clear(); }

}  // namespace plcuda::worker::typed::outputs

void plcuda_add_output(const plcuda::abi::OutputType* type, const plcuda::abi::Value* value) {
  plcuda::worker::typed::outputs::all->push_back({*type, *value});
}
