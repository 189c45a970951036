#pragma once

#include <string>

#include "pg/guard.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_proc.h>
#include <utils/syscache.h>
}

namespace plcuda::pg {

// A function's row in pg_proc, pinned in the system cache.
class FunctionTuple {
 public:
  explicit FunctionTuple(Oid function);
  FunctionTuple(const FunctionTuple&) = delete;
  FunctionTuple& operator=(const FunctionTuple&) = delete;
  ~FunctionTuple() { ReleaseSysCache(tuple_); }

  HeapTuple get() const { return tuple_; }
  Form_pg_proc operator->() const { return reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple_)); }

  std::string source() const;

 private:
  HeapTuple tuple_;
};

// These three may raise.

// A column of the row with that OID in a system cache. 0 if there is no such row.
Oid cached_oid(SysCacheIdentifier cache, Oid key, AttrNumber column);
bool is_c_function(Oid function, std::string_view symbol);

// A column of type pg_node_tree. Null if it is.
Node* tree_in(HeapTuple row, TupleDesc columns, int column);

// How a type of an extension is known, whatever its name and schema.
bool has_input_function(Oid type, std::string_view symbol);

bool function_exists(Oid function);

// Whether pg_stat_activity would show the current user what that role is doing.
bool may_see_activity_of(Oid role);

std::string type_name(Oid type);

// "name(argument types)", qualified if the search path does not find it.
std::string function_signature(Oid function);

}  // namespace plcuda::pg
