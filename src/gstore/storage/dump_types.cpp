#include "gstore/storage/dump_types.hpp"

#include "gstore/column_types.hpp"
#include "gstore/datums.hpp"
#include "gstore/format/checks.hpp"
#include "gstore/format/chunk.hpp"
#include "gstore/storage/dump_names.hpp"
#include "pg/messages.hpp"
#include "pg/subtransaction.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/xact.h>
#include <mb/pg_wchar.h>
#include <replication/logicalworker.h>
#include <utils/lsyscache.h>
}

namespace plcuda::gstore::storage {
namespace {

// The fields and then the segment follow it.
struct TypedHead {
  Oid store;
  Slot slot;
  uint32_t rows;
  uint64_t field_count;
  Summary summary;
};

Bytes first_argument(FunctionCallInfo fcinfo) {
  const varlena* const value = pg::detoast(PG_GETARG_DATUM(0));
  return bytes_at(VARDATA(value), VARSIZE(value) - VARHDRSZ);
}

// One COPY restores all stores, so an error would damage them all. Logical replication tries again.
void report_damage(const std::string& store, const std::string& reason) {
  pg::report(
      IsLogicalWorker() ? ERROR : WARNING,
      Error(sqlstate::data_corrupted, "could not restore the rows of gstore_fdw table {}", store)
          .detail("{}", reason)
          .hint("TRUNCATE the table, and load it again."));
}

// Returns the message of an error that the data is to blame for. Others, such as a cancel, go on.
std::optional<std::string> refusal_in(const std::function<void()>& read) {
  if (IsInParallelMode()) {  // It allows no subtransaction, and no restore runs in it.
    read();
    return std::nullopt;
  }
  ErrorData* const error = pg::try_in_subtransaction(read);
  if (error == nullptr) {
    return std::nullopt;
  }
  switch (ERRCODE_TO_CATEGORY(error->sqlerrcode)) {
    case ERRCODE_DATA_EXCEPTION:
    case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
    case ERRCODE_INVALID_SCHEMA_NAME:
    case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
      return error->message;
    default:
      throw pg::ServerError{error};
  }
}

Datum key_in(FunctionCallInfo fcinfo) { PG_RETURN_OID(restored_store(PG_GETARG_CSTRING(0))); }

Datum key_out(FunctionCallInfo fcinfo) {
  const std::string name = dumped_store_name(PG_GETARG_OID(0)).value_or("-");
  PG_RETURN_CSTRING(pg::call([&] { return pstrdup(name.c_str()); }));
}

// {store, encoding, column, type, column, type, ...}
Datum slots_out(FunctionCallInfo fcinfo) {
  const Bytes bytes = first_argument(fcinfo);
  const auto store = ByteReader(bytes).take<Oid>();
  pg::Texts texts{dumped_store_name(store), GetDatabaseEncodingName()};
  for (const Slot slot : decode_slots(bytes)) {
    dump_column(store, slot.attribute, slot.type, texts);
  }
  PG_RETURN_CSTRING(pg::format_texts(texts));
}

Datum slots_in(FunctionCallInfo fcinfo) {
  const pg::Texts texts = pg::parse_texts(PG_GETARG_CSTRING(0));
  if (texts.size() < 2) {
    throw invalid_dump();
  }
  const Oid store = restored_store(texts[0]);
  std::vector<Slot> slots;
  for (size_t position = 2; position < texts.size(); position += 2) {
    const RestoredColumn column = restored_column(store, texts, position);
    if (column.attribute != 0 && !OidIsValid(column.type)) {
      report_damage(texts[0].value_or(""), fmt::format(R"(It has no column "{}" of type {}.)",
                                                       texts[position].value_or(""),
                                                       texts[position + 1].value_or("unknown")));
    }
    if (OidIsValid(column.type) && texts[1] != GetDatabaseEncodingName() &&
        pg::call([&] { return is_portable(column.type) && may_hold_text(column.type); })) {
      throw Error(sqlstate::feature_not_supported,
                  "cannot restore gstore_fdw table {} into a database of another encoding",
                  texts[0].value_or(""))
          .detail("The dump holds its text as bytes in {}.", texts[1].value_or(""))
          .hint("Dump the table with -t and --include-foreign-data=gstore_fdw.");
    }
    slots.push_back({column.attribute, column.type});
  }
  return pg::make_varlena(encode_slots(store, slots).bytes());
}

// {store, column, type, value, value, ...}
Datum values_out(FunctionCallInfo fcinfo) {
  const Bytes bytes = first_argument(fcinfo);
  const auto head = ByteReader(bytes).take<TypedHead>();
  pg::Texts texts{dumped_store_name(head.store)};
  if (dump_column(head.store, head.slot.attribute, head.slot.type, texts)) {
    Segment segment;
    decode_typed_segment(bytes, head.slot.type, head.rows, segment);
    pg::call([&] {
      Oid function = InvalidOid;
      bool is_variable = false;
      getTypeOutputInfo(head.slot.type, &function, &is_variable);
      FmgrInfo output;
      fmgr_info(function, &output);
      const bool by_value = get_typbyval(head.slot.type);
      for (uint32_t row = 0; row < head.rows; ++row) {
        texts.emplace_back();
        if (!segment.is_null(row)) {
          texts.back() = OutputFunctionCall(&output, datum_at(segment, row, by_value));
        }
      }
    });
  }
  PG_RETURN_CSTRING(pg::format_texts(texts));
}

Datum values_in(FunctionCallInfo fcinfo) {
  constexpr size_t first_value = 3;
  const pg::Texts texts = pg::parse_texts(PG_GETARG_CSTRING(0));
  const Oid store = restored_store(texts.empty() ? std::nullopt : texts[0]);
  const RestoredColumn restored = restored_column(store, texts, 1);
  if (!OidIsValid(restored.type)) {
    return pg::make_varlena(bytes_of(TypedHead{}));
  }
  if (texts.size() - first_value > most_chunk_rows) {
    throw invalid_dump();
  }
  const std::shared_ptr<const Store> table = Store::open(store, AccessShareLock);
  const Column& column = table->columns[restored.attribute - 1];
  SegmentBuilder values(column.layout);
  const auto read_values = [&] {
    // The base type's: a domain's NOT VALID constraint must not refuse rows that it never checked.
    Oid function = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(column.type, &function, &parameter);
    FmgrInfo input;
    fmgr_info(function, &input);
    for (const std::optional<std::string>& text : std::span(texts).subspan(first_value)) {
      const Datum value =
          text ? InputFunctionCall(&input, const_cast<char*>(text->c_str()), parameter, -1) : 0;
      add_datum(values, column, {value, !text});
    }
  };
  if (const std::optional<std::string> refusal = refusal_in([&] { pg::call(read_values); })) {
    report_damage(texts[0].value_or(""),
                  fmt::format(R"(In column "{}": {}.)", column.name, *refusal));
    return pg::make_varlena(bytes_of(TypedHead{}));  // It has no rows, so readers see the damage.
  }
  return pg::make_varlena(encode_typed_segment(store, {restored.attribute, restored.type}, values,
                                               texts.size() - first_value)
                              .bytes());
}

}  // namespace

ByteBuffer encode_slots(Oid store, std::span<const Slot> slots) {
  ByteBuffer bytes;
  bytes.append(bytes_of(store));
  bytes.append(std::as_bytes(slots));
  return bytes;
}

std::vector<Slot> decode_slots(Bytes bytes) {
  ByteReader reader(bytes);
  reader.take<Oid>();
  std::vector<Slot> slots(reader.rest().size() / sizeof(Slot));
  for (Slot& slot : slots) {
    slot = reader.take<Slot>();
  }
  return slots;
}

ByteBuffer encode_typed_segment(Oid store, Slot slot, const SegmentBuilder& values, uint32_t rows) {
  std::vector<Field> fields;
  pg::call([&] { collect_fields(slot.type, fields); });
  ByteBuffer bytes;
  bytes.append(bytes_of(TypedHead{store, slot, rows, fields.size(), values.summary()}));
  bytes.append(std::as_bytes(std::span(fields)));
  bytes.append(values.head().bytes());
  bytes.append(values.values());
  return bytes;
}

void decode_typed_segment(Bytes bytes, Oid type, uint32_t rows, Segment& segment) {
  ByteReader reader(bytes);
  const auto head = reader.take<TypedHead>();
  require_intact(head.rows == rows, "A column has a wrong number of rows.");
  const ValueLayout layout = pg::call([&] {
    bool is_unchanged = head.slot.type == type;
    for (uint64_t i = 0; i < head.field_count; ++i) {
      is_unchanged &= reader.take<Field>().is_unchanged();
    }
    if (!is_unchanged) {
      throw type_has_changed();
    }
    return layout_of(type);
  });
  segment.load(head.summary, rows, layout, Segment::Part::whole, [&](std::span<std::byte> room) {
    std::memcpy(room.data(), reader.take(room.size()).data(), room.size());
  });
}

Error type_has_changed() {
  return Error(sqlstate::datatype_mismatch,
               "a column of a gstore_fdw table has changed type since its rows were written")
      .hint(
          "If this transaction is older than the change, start it again. Otherwise, TRUNCATE the "
          "table.");
}

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_key_in, key_in)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_key_out, key_out)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_slots_in, slots_in)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_slots_out, slots_out)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_values_in, values_in)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_values_out, values_out)

}  // namespace plcuda::gstore::storage
