// Checks a store's rows against constraints that DDL has just added. Core skips foreign tables.
#pragma once

#include "gstore/store.hpp"

namespace plcuda::gstore {

struct Checks {
  bool not_null = false;
  bool new_constraints = false;  // The CHECK constraints that this transaction added or validated.
  bool domains = false;
  bool partition = false;
};

// Throws the error that a heap table would give.
void validate_rows(Oid store, Checks checks);

}  // namespace plcuda::gstore
