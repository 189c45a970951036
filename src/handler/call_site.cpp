#include "handler/call_site.hpp"

extern "C" {
#include <executor/executor.h>
#include <optimizer/optimizer.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

struct Coercion {
  Oid type;
  int32 type_modifier;
  ExprState* state;
};

// The assignment cast, which applies a domain's length limit as well as its constraints.
ExprState* prepare_coercion(Oid from, Oid to, int32 type_modifier) {
  CaseTestExpr* const input = makeNode(CaseTestExpr);
  input->typeId = from;
  input->typeMod = -1;
  input->collation = get_typcollation(from);
  Node* const cast =
      coerce_to_target_type(nullptr, reinterpret_cast<Node*>(input), from, to, type_modifier,
                            COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
  if (cast == nullptr) {
    elog(ERROR, "could not cast %s to %s", format_type_be(from), format_type_be(to));
  }
  assign_expr_collations(nullptr, cast);
  return ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(cast)), nullptr);
}

}  // namespace

CallSite& CallSite::of(FunctionCallInfo fcinfo) {
  FmgrInfo& info = *fcinfo->flinfo;
  if (info.fn_extra == nullptr) {
    info.fn_extra = MemoryContextAllocZero(info.fn_mcxt, sizeof(CallSite));
    static_cast<CallSite*>(info.fn_extra)->memory = info.fn_mcxt;
  }
  return *static_cast<CallSite*>(info.fn_extra);
}

FmgrInfo* CallSite::helper(Oid function) {
  for (int i = 0; i < list_length(helpers); ++i) {
    auto* const known = static_cast<FmgrInfo*>(list_nth(helpers, i));
    if (known->fn_oid == function) {
      return known;
    }
  }
  MemoryContext caller = MemoryContextSwitchTo(memory);
  auto* const info = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
  fmgr_info(function, info);
  helpers = lappend(helpers, info);
  MemoryContextSwitchTo(caller);
  return info;
}

Datum CallSite::coerce(Datum value, bool* is_null, const ResultType& type) {
  ExprState* coercion = nullptr;
  for (int i = 0; i < list_length(coercions) && coercion == nullptr; ++i) {
    const auto& known = *static_cast<Coercion*>(list_nth(coercions, i));
    if (known.type == type.value.declared && known.type_modifier == type.type_modifier) {
      coercion = known.state;
    }
  }
  if (coercion == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    if (coercion_context == nullptr) {
      coercion_context = CreateStandaloneExprContext();
    }
    coercion = prepare_coercion(type.plain_type, type.value.declared, type.type_modifier);
    auto* const entry = static_cast<Coercion*>(palloc(sizeof(Coercion)));
    *entry = {type.value.declared, type.type_modifier, coercion};
    coercions = lappend(coercions, entry);
    MemoryContextSwitchTo(caller);
  }
  coercion_context->caseValue_datum = value;
  coercion_context->caseValue_isNull = *is_null;
  return ExecEvalExpr(coercion, coercion_context, is_null);
}

}  // namespace plcuda::handler
