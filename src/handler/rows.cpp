#include "handler/rows.hpp"

#include "base/bulk_copy.hpp"
#include "base/bytes.hpp"
#include "channel/rows.hpp"
#include "handler/call_site.hpp"
#include "handler/result.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/memory.hpp"

extern "C" {
#include <access/tupmacs.h>
#include <funcapi.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

void require(bool is_well_formed) {
  if (!is_well_formed) {
    throw invalid_result("malformed rows")
        .hint("The function probably wrote outside its own memory.");
  }
}

template <class T>
T* allocate(MemoryContext memory, size_t count, int flags = MCXT_ALLOC_ZERO) {
  return static_cast<T*>(pg::call([&] {
    return MemoryContextAllocExtended(memory, std::max<size_t>(count, 1) * sizeof(T),
                                      MCXT_ALLOC_HUGE | flags);
  }));
}

// For a caller that takes any record. May raise.
TupleDesc describe_columns(const Signature& signature) {
  TupleDesc description = CreateTemplateTupleDesc(static_cast<int>(signature.outputs.size()));
  for (int i = 0; i < description->natts; ++i) {
    TupleDescInitEntry(description, static_cast<AttrNumber>(i + 1),
                       signature.interface.outputs[i].name.c_str(),
                       signature.outputs[i].value.declared, signature.outputs[i].type_modifier, 0);
  }
  return description;
}

}  // namespace

struct Rows::Column {
  bool is_null(uint64 row) const { return nulls != nullptr && nulls[row] != std::byte{0}; }

  Datum value(uint64 row) const {
    return datums != nullptr ? datums[row]
                             : fetch_att(values + row * stride, by_value, type.value.length);
  }

  ResultType type;
  int position;  // In the tuple.
  bool by_value;
  bool needs_coercion;
  const std::byte* nulls;
  std::byte* values;
  size_t stride;
  Datum* datums;  // For values that vary in length.
};

Rows* Rows::copy(std::span<const std::byte> bytes) {
  MemoryContext memory = pg::call(pg::create_scratch_context);
  Rows* const rows = allocate<Rows>(memory, 1);
  rows->memory_ = memory;
  rows->bytes_ = {allocate<std::byte>(memory, bytes.size(), 0), bytes.size()};
  bulk_copy(rows->bytes_.data(), bytes, pg::latch_waiter());
  return rows;
}

std::span<std::byte> Rows::part(uint64 offset, uint64 size) const {
  require(offset % channel::rows_alignment == 0 && offset <= bytes_.size() &&
          size <= bytes_.size() - offset);
  return bytes_.subspan(offset, size);
}

void Rows::describe(const Signature& signature, FunctionCallInfo fcinfo) {
  is_record_ = signature.interface.returns_record;
  description_ = pg::call([&] {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    TupleDesc description = nullptr;
    if (is_record_) {
      get_call_result_type(fcinfo, nullptr, &description);
      description =
          BlessTupleDesc(description != nullptr ? description : describe_columns(signature));
    } else {
      description = CreateTemplateTupleDesc(1);
      TupleDescInitEntry(description, 1, "column", signature.outputs.front().value.declared, -1, 0);
    }
    MemoryContextSwitchTo(caller);
    return description;
  });
  values_ = allocate<Datum>(memory_, description_->natts);
  nulls_ = allocate<bool>(memory_, description_->natts);
  columns_ = allocate<Column>(memory_, description_->natts);

  bool matches = true;
  for (int i = 0; i < description_->natts && matches; ++i) {
    nulls_[i] = true;
    const FormData_pg_attribute& attribute = *TupleDescAttr(description_, i);
    if (attribute.attisdropped) {
      continue;
    }
    matches = column_count_ < signature.outputs.size() &&
              signature.outputs[column_count_].value.declared == attribute.atttypid;
    if (matches) {
      Column& column = columns_[column_count_];
      column.type = signature.outputs[column_count_++];
      column.position = i;
      column.by_value = column.type.value.by_value();
      column.needs_coercion = column.type.needs_coercion();
    }
  }
  if (!matches || column_count_ != signature.outputs.size()) {
    throw Error(sqlstate::datatype_mismatch, "the function's result type changed during the call");
  }
}

void Rows::accept_values(Column& column, std::span<std::byte> values, MatrixOrder order) const {
  const ValueType& type = column.type.value;
  const bool varies = type.passing == Passing::varlena;
  if (varies) {
    column.datums = allocate<Datum>(memory_, count_);
  } else {
    column.values = values.data();
    column.stride = att_align_nominal(type.length, type.alignment);
    if (count_ <= values.size() / column.stride && column.type.check == nullptr) {
      return;
    }
  }
  size_t offset = 0;
  for (uint64 row = 0; row < count_; ++row) {
    pg::check_for_interrupts();
    if (column.is_null(row)) {
      continue;
    }
    if (!varies) {
      require((row + 1) * column.stride <= values.size());
      if (column.type.check != nullptr) {
        column.type.check({reinterpret_cast<char*>(&values[row * column.stride]),
                           static_cast<size_t>(type.length)},
                          type.base);
      }
      continue;
    }
    require(offset + VARHDRSZ <= values.size() && VARATT_IS_4B_U(&values[offset]));
    const size_t size = VARSIZE(&values[offset]);
    require(size >= VARHDRSZ && offset + MAXALIGN(size) <= values.size());
    std::memset(&values[offset] + size, 0, MAXALIGN(size) - size);
    column.datums[row] = accept_value(PointerGetDatum(&values[offset]), column.type, order);
    offset += MAXALIGN(size);
  }
}

void Rows::accept(const Signature& signature, MatrixOrder order, FunctionCallInfo fcinfo) {
  describe(signature, fcinfo);
  if (bytes_.empty()) {
    return;
  }
  const auto header =
      plcuda::load<channel::RowsHeader>(part(0, sizeof(channel::RowsHeader)).data());
  require(header.columns == column_count_ && header.rows <= bytes_.size() &&
          (signature.interface.returns_set || header.rows == 1));
  count_ = header.rows;

  // Checking can change a value, so no two parts may overlap.
  uint64 end = sizeof header + column_count_ * sizeof(channel::RowsColumn);
  const std::span<std::byte> headers = part(sizeof header, end - sizeof header);
  const auto next_part = [&](uint64 offset, uint64 size) {
    require(offset >= end);
    end = offset + size;
    return part(offset, size);
  };
  for (size_t i = 0; i < column_count_; ++i) {
    const auto place = plcuda::load<channel::RowsColumn>(&headers[i * sizeof(channel::RowsColumn)]);
    if (place.nulls_offset != 0) {
      columns_[i].nulls = next_part(place.nulls_offset, count_).data();
    }
    accept_values(columns_[i], next_part(place.values_offset, place.values_size), order);
  }
}

void Rows::load(uint64 row, CallSite& site) {
  for (const Column& column : std::span(columns_, column_count_)) {
    bool& is_null = nulls_[column.position];
    is_null = column.is_null(row);
    const Datum value = is_null ? 0 : column.value(row);
    values_[column.position] =
        column.needs_coercion ? site.coerce(value, &is_null, column.type) : value;
  }
}

Datum Rows::value_at(uint64 row, CallSite& site, bool* is_null) {
  load(row, site);
  *is_null = !is_record_ && nulls_[0];
  return is_record_ ? HeapTupleGetDatum(heap_form_tuple(description_, values_, nulls_))
                    : values_[0];
}

void Rows::store_all(Tuplestorestate* store, CallSite& site) {
  constexpr uint64 rows_between_resets = 256;
  MemoryContext scratch = pg::create_scratch_context();
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (uint64 row = 0; row < count_; ++row) {
    if (row % rows_between_resets == 0) {
      CHECK_FOR_INTERRUPTS();
      MemoryContextReset(scratch);
    }
    load(row, site);
    tuplestore_putvalues(store, description_, values_, nulls_);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

}  // namespace plcuda::handler
