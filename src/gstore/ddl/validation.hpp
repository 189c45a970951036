// Checks a store's rows against constraints that DDL has just added. Core skips foreign tables.
#pragma once

#include <set>

#include "gstore/store.hpp"

namespace plcuda::gstore {

struct Checks {
  // NOLINTBEGIN(readability-redundant-member-init): g++ then lets an initialiser omit them.
  std::set<std::string> added_columns{};
  std::set<std::string> not_null_columns{};
  // NOLINTEND(readability-redundant-member-init)
  Oid domain = InvalidOid;       // Checked for each column that rests on it.
  bool new_constraints = false;  // The constraints that this transaction added or validated.
  bool partition = false;
};

// Throws the error that a heap table would give.
void validate_rows(Oid id, Checks checks);

}  // namespace plcuda::gstore
