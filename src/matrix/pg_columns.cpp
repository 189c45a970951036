// Looking up a table's columns by name, to make and check a function's arguments.

#include <algorithm>
#include <span>
#include <vector>

#include "pg/guard.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_attribute.h>
#include <catalog/pg_type.h>
#include <parser/scansup.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace plcuda::matrix {
namespace {

struct Column {
  AttrNumber number = InvalidAttrNumber;
  Oid type = InvalidOid;
};

struct Relation {
  Oid oid;
  const char* name;
};

Relation relation_argument(FunctionCallInfo fcinfo) {
  const Oid oid = PG_GETARG_OID(0);
  const char* name = pg::call([=] { return get_rel_name(oid); });
  if (name == nullptr) {
    throw Error(sqlstate::undefined_table, "relation with OID {} does not exist", oid);
  }
  return {oid, name};
}

Column find_column(Relation relation, Datum name_text) {
  char* name = nullptr;
  const Column column = pg::call([&] {
    CHECK_FOR_INTERRUPTS();
    name = TextDatumGetCString(name_text);
    // An overlong name was cut in the same way when the column was created.
    truncate_identifier(name, static_cast<int>(strlen(name)), false);
    HeapTuple tuple = SearchSysCacheAttName(relation.oid, name);
    if (!HeapTupleIsValid(tuple)) {
      return Column{};
    }
    const auto* attribute = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(tuple));
    const Column found{attribute->attnum, attribute->atttypid};
    ReleaseSysCache(tuple);
    return found;
  });
  if (column.number == InvalidAttrNumber) {
    throw Error(sqlstate::undefined_column, R"(column "{}" of relation "{}" does not exist)", name,
                relation.name);
  }
  // A program indexes a table's columns by these numbers, and a system column's is negative.
  if (column.number < 0) {
    throw Error(sqlstate::undefined_column, R"(column "{}" of relation "{}" is a system column)",
                name, relation.name);
  }
  return column;
}

// An array argument, taken apart.
struct List {
  ArrayType* array;
  std::span<Datum> items;
};

List list_argument(FunctionCallInfo fcinfo, int index, const char* what) {
  bool* nulls = nullptr;
  const List list = pg::call([&] {
    ArrayType* array = PG_GETARG_ARRAYTYPE_P(index);
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    Datum* items = nullptr;
    int count = 0;
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &items, &nulls,
                      &count);
    return List{array, {items, static_cast<size_t>(count)}};
  });
  for (size_t i = 0; i < list.items.size(); ++i) {
    if (nulls[i]) {
      throw Error(sqlstate::null_value_not_allowed, "{} must not be null", what)
          .detail("Element {} of the array is null.", i + 1);
    }
  }
  return list;
}

// Looks up every name, so that an unknown one is an error whatever the other columns are.
std::vector<Column> find_columns(Relation relation, const List& names) {
  std::vector<Column> columns;
  columns.reserve(names.items.size());
  for (const Datum name : names.items) {
    columns.push_back(find_column(relation, name));
  }
  return columns;
}

// An array with the bounds of the names, holding one field of each column.
template <class Field>
Datum describe_columns(FunctionCallInfo fcinfo, Field Column::*field, Oid field_type,
                       char alignment) {
  const Relation relation = relation_argument(fcinfo);
  const List names = list_argument(fcinfo, 1, "column name");
  std::vector<Datum> fields;
  for (const Column& column : find_columns(relation, names)) {
    fields.push_back(column.*field);
  }
  return PointerGetDatum(pg::call([&] {
    return construct_md_array(fields.data(), nullptr, ARR_NDIM(names.array), ARR_DIMS(names.array),
                              ARR_LBOUND(names.array), field_type, sizeof(Field), true, alignment);
  }));
}

Datum attnum_of(FunctionCallInfo fcinfo) {
  PG_RETURN_INT16(find_column(relation_argument(fcinfo), PG_GETARG_DATUM(1)).number);
}

Datum atttype_of(FunctionCallInfo fcinfo) {
  PG_RETURN_OID(find_column(relation_argument(fcinfo), PG_GETARG_DATUM(1)).type);
}

Datum attnums_of(FunctionCallInfo fcinfo) {
  return describe_columns(fcinfo, &Column::number, INT2OID, TYPALIGN_SHORT);
}

Datum atttypes_of(FunctionCallInfo fcinfo) {
  return describe_columns(fcinfo, &Column::type, REGTYPEOID, TYPALIGN_INT);
}

Datum attrs_type_check(FunctionCallInfo fcinfo) {
  const Relation relation = relation_argument(fcinfo);
  const std::vector columns = find_columns(relation, list_argument(fcinfo, 1, "column name"));
  PG_RETURN_BOOL(std::all_of(columns.begin(), columns.end(),
                             [=](Column column) { return column.type == PG_GETARG_OID(2); }));
}

Datum attrs_types_check(FunctionCallInfo fcinfo) {
  const Relation relation = relation_argument(fcinfo);
  const std::vector columns = find_columns(relation, list_argument(fcinfo, 1, "column name"));
  const std::span types = list_argument(fcinfo, 2, "column type").items;
  if (types.size() != columns.size()) {
    throw Error(sqlstate::array_subscript_error, "there must be one type for each column name")
        .detail("The array of names has length {}, but that of types has length {}.",
                columns.size(), types.size());
  }
  PG_RETURN_BOOL(
      std::equal(columns.begin(), columns.end(), types.begin(),
                 [](Column column, Datum type) { return column.type == DatumGetObjectId(type); }));
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_attnum_of, attnum_of)
PLCUDA_EXPORT_FUNCTION(plcuda_attnums_of, attnums_of)
PLCUDA_EXPORT_FUNCTION(plcuda_atttype_of, atttype_of)
PLCUDA_EXPORT_FUNCTION(plcuda_atttypes_of, atttypes_of)
PLCUDA_EXPORT_FUNCTION(plcuda_attrs_type_check, attrs_type_check)
PLCUDA_EXPORT_FUNCTION(plcuda_attrs_types_check, attrs_types_check)

}  // namespace plcuda::matrix
