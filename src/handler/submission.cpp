// plcuda.submit.
#include "handler/submission.hpp"

#include "async/given_call.hpp"
#include "handler/later_result.hpp"
#include "pg/parsing.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <catalog/objectaccess.h>
#include <catalog/pg_type.h>
#include <executor/executor.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
#include <parser/parse_func.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
}

namespace plcuda::handler {
namespace {

using namespace language;
using async::GivenCall;

// These may raise.

List* constants_of(const GivenCall& given) {
  List* constants = NIL;
  for (const auto& [type, value] : given.arguments) {
    constants = lappend(constants, pg::make_constant(type, value));
  }
  return constants;
}

// Arguments of exactly its types choose the function among those of its name.
void coerce_for(Oid function, List* arguments, ParseState* parser) {
  Oid* types = nullptr;
  int count = 0;
  get_func_signature(function, &types, &count);
  const Oid variadic = get_func_variadictype(function);
  for (int i = 0; i < list_length(arguments); ++i) {
    auto* const argument = static_cast<Node*>(list_nth(arguments, i));
    const Oid wanted = OidIsValid(variadic) && i + 1 >= count ? variadic
                       : i < count                            ? types[i]
                                                              : InvalidOid;
    Node* const coerced =
        OidIsValid(wanted) ? coerce_to_target_type(parser, argument, exprType(argument), wanted, -1,
                                                   COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1)
                           : nullptr;
    if (coerced == nullptr) {
      ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
              errmsg("function %s cannot take %s as argument %d", format_procedure(function),
                     format_type_be(exprType(argument)), i + 1));
    }
    lfirst(list_nth_cell(arguments, i)) = coerced;
  }
}

// By the parser itself, so that its rules and its errors are those of a direct call.
Node* resolve(const GivenCall& given) {
  ParseState* const parser = make_parsestate(nullptr);
  parser->p_expr_kind = EXPR_KIND_FROM_FUNCTION;
  List* const arguments = constants_of(given);
  List* name = NIL;
  Oid named = InvalidOid;
  if (given.is_signature) {
    named = DatumGetObjectId(
        DirectFunctionCall1(regprocedurein, CStringGetDatum(given.function.c_str())));
    coerce_for(named, arguments, parser);
    name = list_make2(makeString(get_namespace_name(get_func_namespace(named))),
                      makeString(get_func_name(named)));
  } else {
    name = pg::parse_qualified_name(given.function.c_str());
  }
  Node* const call =
      ParseFuncOrColumn(parser, name, arguments, nullptr,
                        makeFuncCall(name, NIL, COERCE_EXPLICIT_CALL, -1), false, -1);
  if (OidIsValid(named) && (!IsA(call, FuncExpr) || castNode(FuncExpr, call)->funcid != named)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
            errmsg("function %s cannot be called with these arguments", format_procedure(named)));
  }
  assign_expr_collations(parser, call);
  free_parsestate(parser);
  return call;
}

void require_execute(Oid function) {
  if (const AclResult verdict = pg::check_execute(function); verdict != ACLCHECK_OK) {
    aclcheck_error(verdict, OBJECT_FUNCTION, get_func_name(function));
  }
  InvokeFunctionExecuteHook(function);
}

// A strict function with a NULL is not called.
void call_function(FuncExpr* call, HeapTuple row, Submission& submission) {
  call->args = expand_function_arguments(call->args, false, call->funcresulttype, row);
  FmgrInfo info;
  fmgr_info(call->funcid, &info);
  fmgr_info_set_expr(reinterpret_cast<Node*>(call), &info);
  LOCAL_FCINFO(fcinfo, FUNC_MAX_ARGS);
  InitFunctionCallInfoData(*fcinfo, &info, list_length(call->args), call->inputcollid,
                           reinterpret_cast<Node*>(&submission), nullptr);
  EState* const state = CreateExecutorState();
  bool has_null = false;
  for (int i = 0; i < fcinfo->nargs; ++i) {
    NullableDatum& argument = fcinfo->args[i];
    argument.value = ExecEvalExprSwitchContext(
        ExecPrepareExpr(static_cast<Expr*>(list_nth(call->args, i)), state),
        GetPerTupleExprContext(state), &argument.isnull);
    has_null = has_null || argument.isnull;
  }
  if (!(info.fn_strict && has_null)) {
    FunctionCallInvoke(fcinfo);
  }
  FreeExecutorState(state);
}

Datum submit(FunctionCallInfo fcinfo) {
  const GivenCall given(fcinfo, 0);
  Node* const resolved = pg::call([&] { return resolve(given); });
  if (!IsA(resolved, FuncExpr) ||
      !Procedure::is_in_our_language(castNode(FuncExpr, resolved)->funcid)) {
    throw Error(sqlstate::wrong_object_type, "{} is not a PL/CUDA function", given.function);
  }
  auto* const call = reinterpret_cast<FuncExpr*>(resolved);
  const pg::FunctionTuple row(call->funcid);
  Submission submission;
  pg::call([&] {
    require_execute(call->funcid);
    call_function(call, row.get(), submission);
  });
  PG_RETURN_INT64(submission.id != 0
                      ? submission.id
                      : async::add_without_value(describe_later_call(
                            *Procedure::find(call->funcid), MatrixOrder::row, GetUserId())));
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_submit, submit)

}  // namespace plcuda::handler
