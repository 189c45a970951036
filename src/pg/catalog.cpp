#include "pg/catalog.hpp"

extern "C" {
#include <catalog/pg_authid.h>
#include <catalog/pg_language.h>
#include <catalog/pg_type.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/regproc.h>
}

namespace plcuda::pg {

FunctionTuple::FunctionTuple(Oid function)
    : tuple_(call([function] { return SearchSysCache1(PROCOID, ObjectIdGetDatum(function)); })) {
  if (!HeapTupleIsValid(tuple_)) {
    throw Error(sqlstate::undefined_function, "function with OID {} does not exist", function);
  }
}

std::string FunctionTuple::source() const {
  return call([this] {
    bool is_null = false;
    return TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple_, Anum_pg_proc_prosrc, &is_null));
  });
}

Oid cached_oid(SysCacheIdentifier cache, Oid key, AttrNumber column) {
  return GetSysCacheOid(cache, column, ObjectIdGetDatum(key), 0, 0, 0);
}

bool is_c_function(Oid function, std::string_view symbol) {
  return cached_oid(PROCOID, function, Anum_pg_proc_prolang) == ClanguageId &&
         FunctionTuple(function).source() == symbol;
}

Node* tree_in(HeapTuple row, TupleDesc columns, int column) {
  bool is_null = false;
  const Datum tree = heap_getattr(row, column, columns, &is_null);
  return is_null ? nullptr : static_cast<Node*>(stringToNode(TextDatumGetCString(tree)));
}

bool has_input_function(Oid type, std::string_view symbol) {
  return call(
      [=] { return is_c_function(cached_oid(TYPEOID, type, Anum_pg_type_typinput), symbol); });
}

bool function_exists(Oid function) {
  return call([=] { return SearchSysCacheExists1(PROCOID, ObjectIdGetDatum(function)); });
}

bool may_see_activity_of(Oid role) {
  return call([role] {
    return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
           has_privs_of_role(GetUserId(), role);
  });
}

std::string type_name(Oid type) {
  return call([type] { return format_type_extended(type, -1, FORMAT_TYPE_ALLOW_INVALID); });
}

std::string function_signature(Oid function) {
  return call([function] { return format_procedure(function); });
}

}  // namespace plcuda::pg
