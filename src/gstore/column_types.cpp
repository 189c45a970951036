#include "gstore/column_types.hpp"

#include "gstore/reggstore.hpp"
#include "pg/catalog.hpp"
#include "pg/relation.hpp"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace plcuda::gstore {
namespace {

// The type that an array, a range or a multirange is made of.
Oid inner_type(Oid base) {
  switch (get_typtype(base)) {
    case TYPTYPE_RANGE:
      return get_range_subtype(base);
    case TYPTYPE_MULTIRANGE:
      return get_multirange_range(base);
    default:
      return get_element_type(base);
  }
}

bool is_built_in(Oid type) { return type < FirstGenbkiObjectId; }

bool names_an_object(Oid type) {
  switch (type) {
    case ACLITEMOID:
    case REGCLASSOID:
    case REGCOLLATIONOID:
    case REGCONFIGOID:
    case REGDICTIONARYOID:
    case REGNAMESPACEOID:
    case REGOPERATOROID:
    case REGOPEROID:
    case REGPROCEDUREOID:
    case REGPROCOID:
    case REGROLEOID:
    case REGTYPEOID:
      return true;
    default:
      return is_reggstore(type);
  }
}

// Of a dropped attribute too. Its number is 0 past the last one.
Field find_field(Oid relation, int16 number) {
  HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum(number));
  if (!HeapTupleIsValid(row)) {
    return {};
  }
  const auto& attribute = pg::form_of<FormData_pg_attribute>(row);
  const Field field{relation, attribute.atttypid, number, attribute.attlen, attribute.attalign};
  ReleaseSysCache(row);
  return field;
}

}  // namespace

ValueLayout layout_of(Oid type) {
  using Shape = ValueLayout::Shape;
  const Oid base = getBaseType(type);
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(base, &length, &by_value, &alignment);

  // An extension's type is taken for one like pgvector's. If it is not, it only lies less densely.
  Shape shape = Shape::opaque;
  if (length < 0 && type_is_array(base)) {
    shape = Shape::array;
  } else if (length < 0 && (base == BITOID || base == VARBITOID ||
                            (!is_built_in(base) && get_typtype(base) == TYPTYPE_BASE))) {
    shape = Shape::vector;
  }
  return {length, static_cast<uint8_t>(att_align_nominal(1, alignment)), shape};
}

bool is_portable(Oid type) {
  const Oid base = getBaseType(type);
  if (const Oid inner = inner_type(base); OidIsValid(inner)) {
    return is_built_in(base) && is_portable(inner);
  }
  return get_typtype(base) == TYPTYPE_BASE && !names_an_object(base);
}

bool may_hold_text(Oid type) {
  const Oid base = getBaseType(type);
  if (const Oid inner = inner_type(base); OidIsValid(inner)) {
    return may_hold_text(inner);
  }
  return base == NAMEOID || (get_typlen(base) < 0 && base != BYTEAOID && base != NUMERICOID &&
                             base != BITOID && base != VARBITOID);
}

bool rests_on(Oid type, Oid domain) {
  while (OidIsValid(type) && type != domain) {
    type = pg::cached_oid(TYPEOID, type, Anum_pg_type_typbasetype);
  }
  return OidIsValid(type);
}

bool Field::is_unchanged() const {
  const Field now = find_field(relation, number);
  return now.length == length && now.alignment == alignment &&
         (now.type == type || !OidIsValid(now.type));
}

void collect_fields(Oid type, std::vector<Field>& fields) {
  const Oid base = getBaseType(type);
  if (const Oid inner = inner_type(base); OidIsValid(inner)) {
    collect_fields(inner, fields);
  } else if (const Oid relation = get_typ_typrelid(base); OidIsValid(relation)) {
    for (Field field = find_field(relation, 1); field.number != 0;
         field = find_field(relation, static_cast<int16>(field.number + 1))) {
      if (OidIsValid(field.type)) {
        fields.push_back(field);
        collect_fields(field.type, fields);
      }
    }
  }
}

}  // namespace plcuda::gstore
