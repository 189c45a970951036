// plcuda.gstore_where(store, condition, VARIADIC params)
#include "gstore/privileges.hpp"
#include "pg/parsing.hpp"
#include "pg/relation.hpp"
#include "pg/values.hpp"
#include "pushdown/filter_value.hpp"
#include "pushdown/shape.hpp"

extern "C" {
#include <funcapi.h>
#include <optimizer/optimizer.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
#include <parser/parse_expr.h>
#include <parser/parse_relation.h>
#include <parser/parser.h>
}

namespace plcuda::pushdown {
namespace {

constexpr int first_parameter = 2;

// The functions down to resolve() may raise.

List* parameters_of(FunctionCallInfo fcinfo) {
  Datum* values = nullptr;
  Oid* types = nullptr;
  bool* nulls = nullptr;
  const int count =
      PG_NARGS() > first_parameter
          ? extract_variadic_args(fcinfo, first_parameter, false, &values, &types, &nulls)
          : 0;
  List* constants = NIL;
  for (int i = 0; i < count; ++i) {
    constants = lappend(constants, pg::make_constant(types[i], {values[i], nulls[i]}));
  }
  return constants;
}

// For a number that it does not know, the parser has its own error.
Node* find_parameter(ParseState* parser, ParamRef* reference) {
  const auto* const constants = static_cast<const List*>(parser->p_ref_hook_state);
  return reference->number >= 1 && reference->number <= list_length(constants)
             ? pg::node(copyObjectImpl(list_nth(constants, reference->number - 1)))
             : nullptr;
}

// This mode takes all that can follow SELECT.
Node* parse_expression(const char* text) {
  const auto& statement =
      pg::as<SelectStmt>(pg::as<RawStmt>(linitial(raw_parser(text, RAW_PARSE_PLPGSQL_EXPR))).stmt);
  SelectStmt* const bare = makeNode(SelectStmt);
  bare->targetList = statement.targetList;
  if (!equal(bare, &statement) || list_length(bare->targetList) != 1 ||
      pg::as<ResTarget>(linitial(bare->targetList)).name != nullptr) {
    throw Error(sqlstate::syntax_error, "the condition of a row filter must be one expression");
  }
  return pg::as<ResTarget>(linitial(bare->targetList)).val;
}

Node* resolve(const char* text, Relation table, List* parameters) {
  ErrorContextCallback context{error_context_stack, pg::point_into_text, const_cast<char*>(text)};
  error_context_stack = &context;
  ParseState* const parser = make_parsestate(nullptr);
  parser->p_sourcetext = text;
  parser->p_paramref_hook = find_parameter;
  parser->p_ref_hook_state = parameters;
  addNSItemToQuery(
      parser, addRangeTableEntryForRelation(parser, table, AccessShareLock, nullptr, false, true),
      false, true, true);
  Node* const condition = coerce_to_boolean(
      parser, transformExpr(parser, parse_expression(text), EXPR_KIND_WHERE), "WHERE");
  assign_expr_collations(parser, condition);
  error_context_stack = context.previous;
  if (parser->p_hasSubLinks) {
    throw Error(sqlstate::feature_not_supported,
                "the condition of a row filter cannot have a subquery")
        .hint("Pass its result as a parameter.");
  }
  return condition;
}

// Calling each function now, as whoever makes the filter, leaves none to call later as someone
// else.
Node* compute_parameters(Node* node, const std::vector<Parameter>* parameters) {
  if (std::any_of(parameters->begin(), parameters->end(),
                  [node](const Parameter& each) { return each.expression == node; })) {
    return pg::node(
        evaluate_expr(&pg::as<Expr>(node), exprType(node), exprTypmod(node), exprCollation(node)));
  }
  return expression_tree_mutator(node, pg::visitor(compute_parameters),
                                 const_cast<std::vector<Parameter>*>(parameters));
}

Datum gstore_where(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
    throw Error(sqlstate::null_value_not_allowed,
                "the store and the condition of a row filter must not be NULL");
  }
  FilterValue filter{gstore::Store::open(PG_GETARG_OID(0), AccessShareLock), nullptr};
  gstore::require_select_on_some_column(*filter.store);
  const std::string text = pg::string_of(PG_GETARG_DATUM(1));
  const pg::OpenRelation table(filter.store->id, NoLock);
  filter.condition = pg::call([&] {
    return pg::node(expression_planner(
        &pg::as<Expr>(resolve(text.c_str(), table.get(), parameters_of(fcinfo)))));
  });
  filter.require_privileges();

  Shape shape(channel::QueryMode::mask);
  if (!shape.add_condition(filter.condition)) {
    throw Error(sqlstate::feature_not_supported,
                "the condition of a row filter cannot run on the device")
        .detail("It cannot compute {}.",
                pg::call([&] { return condition_text(shape.refused_part(), *filter.store); }))
        .hint(
            "It has arithmetic, comparisons, logic and row functions, on booleans, integers, "
            "floats, dates and timestamps.");
  }
  filter.condition =
      pg::call([&] { return compute_parameters(filter.condition, &shape.inputs().parameters); });
  return filter.encode();
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_where, gstore_where)

}  // namespace plcuda::pushdown
