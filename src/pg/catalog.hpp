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
  bool has_output_parameters() const;

 private:
  HeapTuple tuple_;
};

std::string type_name(Oid type);

// "name(argument types)", qualified if the search path does not find it.
std::string function_signature(Oid function);

}  // namespace plcuda::pg
