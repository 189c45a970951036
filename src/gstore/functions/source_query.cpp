#include "gstore/functions/source_query.hpp"

#include "pg/lists.hpp"
#include "pg/local_state.hpp"
#include "pg/parsing.hpp"

extern "C" {
#include <nodes/nodeFuncs.h>
#include <parser/analyze.h>
#include <parser/parser.h>
#include <tcop/tcopprot.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/ruleutils.h>
}

namespace plcuda::gstore {
namespace {

Query* analyze(const char* text) {
  return pg::call([text] {
    ErrorContextCallback context{error_context_stack, pg::point_into_text, const_cast<char*>(text)};
    error_context_stack = &context;
    const List* const statements = pg_parse_query(text);
    if (list_length(statements) != 1) {
      throw Error(sqlstate::syntax_error, "the query must be exactly one statement");
    }
    auto* const statement = static_cast<RawStmt*>(linitial(statements));
    Query* const query = IsA(statement->stmt, SelectStmt)
                             ? parse_analyze_fixedparams(statement, text, nullptr, 0, nullptr)
                             : nullptr;
    if (query == nullptr || query->commandType != CMD_SELECT || query->hasModifyingCTE) {
      throw Error(sqlstate::feature_not_supported,
                  "the query must be a SELECT that changes nothing");
    }
    return query;
  });
}

// Returns the level at which to undo them.
int use_neutral_settings() {
  const int level = NewGUCNestLevel();
  pg::set_locally("search_path", "pg_catalog, pg_temp");
  pg::use_portable_output();
  return level;
}

SourceQuery::Output describe(const TargetEntry& entry) {
  const auto* const value = reinterpret_cast<const Node*>(entry.expr);
  const char* const type =
      pg::call([value] { return format_type_with_typemod(exprType(value), exprTypmod(value)); });
  const char* const collation = pg::call([value]() -> const char* {
    const Oid own = exprCollation(value);
    return OidIsValid(own) && own != get_typcollation(exprType(value))
               ? psprintf(" COLLATE %s", generate_collation_name(own))
               : "";
  });
  return {entry.resname, type, collation};
}

}  // namespace

SourceQuery::SourceQuery(const std::string& given) {
  // The rendering would otherwise change its meaning with the setting.
  if (!standard_conforming_strings) {
    throw Error(sqlstate::feature_not_supported,
                "a query for a gstore_fdw table needs standard_conforming_strings");
  }
  Query* const query = analyze(given.c_str());
  tree = query;
  const int level = pg::call(use_neutral_settings);
  for (const TargetEntry* entry : pg::items<TargetEntry>(query->targetList)) {
    if (!entry->resjunk) {
      outputs.push_back(describe(*entry));
    }
  }
  text = pg::call([query] { return pg_get_querydef(query, false); });
  pg::call([level] { AtEOXact_GUC(true, level); });
  if (outputs.empty()) {
    throw Error(sqlstate::syntax_error, "the query must have at least one column");
  }
}

double SourceQuery::estimate_rows() const {
  return pg::call([this] {
    const List* const rewritten = pg_rewrite_query(static_cast<Query*>(copyObjectImpl(tree)));
    return pg_plan_query(static_cast<Query*>(linitial(rewritten)), text.c_str(), 0, nullptr)
        ->planTree->plan_rows;
  });
}

std::string SourceQuery::column_aliases() const {
  std::string aliases = "c0";
  for (size_t i = 1; i < outputs.size(); ++i) {
    aliases += fmt::format(", c{}", i);
  }
  return aliases;
}

}  // namespace plcuda::gstore
