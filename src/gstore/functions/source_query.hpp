#pragma once

#include <string>
#include <vector>

#include "pg/guard.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace plcuda::gstore {

// A query that a user gave as text. What goes into other SQL is PostgreSQL's own rendering of its
// parse tree, so nothing in the text can reach outside the parentheses that it is put in.
struct SourceQuery {
  struct Output {
    std::string name;
    std::string type;
    std::string collation;  // A clause that starts with a space, or nothing for the type's own.
  };

  // Throws unless it is one SELECT that changes nothing.
  explicit SourceQuery(const std::string& given);

  // "c0, c1, ...", since the outputs' own names may repeat.
  std::string column_aliases() const;

  double estimate_rows() const;

  const Query* tree;
  std::string text;  // It means the same under any search path.
  std::vector<Output> outputs;
};

}  // namespace plcuda::gstore
