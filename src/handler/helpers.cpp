#include "handler/helpers.hpp"

#include "base/text.hpp"
#include "handler/call_site.hpp"
#include "pg/local_state.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_type.h>
#include <utils/builtins.h>
#include <utils/expandeddatum.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/varlena.h>
}

namespace plcuda::handler::helpers {
namespace {

using namespace language;

// Takes names by SQL's rules: folded to lower case unless quoted.
List* split_name(const HelperName& name) {
  List* parts = NIL;
  if (!pg::call([&] { return SplitIdentifierString(pstrdup(name.text.c_str()), '.', &parts); }) ||
      list_length(parts) > 2) {
    throw name.location.error(sqlstate::syntax_error, "invalid function name: {}", name.text)
        .hint("Write the name alone, or schema.name, without arguments.");
  }
  return parts;
}

// May raise.
Oid look_up(const Procedure& procedure, List* parts) {
  Oid types[FUNC_MAX_ARGS];
  int count = 0;
  for (const ValueType& type : procedure.signature.arguments) {
    types[count++] = type.declared;
  }
  oidvector* const arguments = buildoidvector(types, count);
  const auto find_in = [&](Oid schema) {
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, PointerGetDatum(llast(parts)),
                           PointerGetDatum(arguments), ObjectIdGetDatum(schema));
  };
  if (list_length(parts) == 2) {
    return find_in(get_namespace_oid(static_cast<char*>(linitial(parts)), true));
  }
  Oid function = find_in(PG_CATALOG_NAMESPACE);
  function = OidIsValid(function) ? function : find_in(procedure.schema);
  return OidIsValid(function) ? function : find_in(get_namespace_oid("public", true));
}

std::string argument_list(const Signature& signature) {
  std::string list;
  for (const ValueType& type : signature.arguments) {
    add_item(list, pg::type_name(type.declared));
  }
  return list;
}

Oid resolve(const Procedure& procedure, const HelperName& name, Oid result_type) {
  List* const parts = split_name(name);
  const Oid function = pg::call([&] { return look_up(procedure, parts); });
  if (!OidIsValid(function)) {
    throw name.location
        .error(sqlstate::undefined_function, "function {}({}) does not exist", name.text,
               argument_list(procedure.signature))
        .hint(
            "It needs exactly these argument types. A name without a schema is looked for in "
            "pg_catalog, the PL/CUDA function's own schema and public, whatever the search_path.");
  }
  const pg::FunctionTuple helper(function);
  if (helper->prokind != PROKIND_FUNCTION || helper->proretset ||
      helper->prorettype != result_type) {
    throw name.location.error(sqlstate::datatype_mismatch,
                              "{} must be a plain function that returns one {}",
                              pg::function_signature(function), pg::type_name(result_type));
  }
  if (!pg::call([&] { return superuser_arg(helper->proowner); })) {
    throw name.location
        .error(sqlstate::insufficient_privilege, "function {} must be owned by a superuser",
               pg::function_signature(function))
        .detail("Its owner could otherwise choose the code that the server runs.");
  }
  return function;
}

// May raise. An abort restores the search path.
NullableDatum invoke(const Procedure& procedure, Oid function, FunctionCallInfo caller) {
  FmgrInfo* const info = CallSite::of(caller).helper(function);
  LOCAL_FCINFO(call, FUNC_MAX_ARGS);
  InitFunctionCallInfoData(*call, info, caller->nargs, caller->fncollation, nullptr, nullptr);
  for (int i = 0; i < caller->nargs; ++i) {
    const NullableDatum& argument = caller->args[i];
    if (argument.isnull && info->fn_strict) {
      return {.value = 0, .isnull = true};
    }
    // The helper may otherwise change an expanded array in place.
    call->args[i].value = MakeExpandedObjectReadOnly(argument.value, argument.isnull,
                                                     procedure.signature.arguments[i].length);
    call->args[i].isnull = argument.isnull;
  }

  const char* const schema = get_namespace_name(procedure.schema);
  const int level = NewGUCNestLevel();
  pg::set_locally("search_path", psprintf("pg_catalog, %s, public, pg_temp",
                                          quote_identifier(schema != nullptr ? schema : "public")));
  const Datum result = FunctionCallInvoke(call);
  AtEOXact_GUC(true, level);
  return {.value = result, .isnull = call->isnull};
}

}  // namespace

void validate(const Procedure& procedure) {
  if (procedure.body.sanity_check) {
    resolve(procedure, *procedure.body.sanity_check, BOOLOID);
  }
  for (const HelperName& name : procedure.body.unexpanded_includes) {
    resolve(procedure, name, TEXTOID);
  }
}

void run_sanity_check(const Procedure& procedure, const HelperName& name, FunctionCallInfo fcinfo) {
  const Oid function = resolve(procedure, name, BOOLOID);
  const NullableDatum verdict = pg::call([&] { return invoke(procedure, function, fcinfo); });
  if (verdict.isnull || !DatumGetBool(verdict.value)) {
    throw Error(sqlstate::invalid_parameter_value, "arguments failed the sanity check")
        .detail("{} returned {}.", pg::function_signature(function),
                verdict.isnull ? "NULL" : "false");
  }
}

Included run_include(const Procedure& procedure, const HelperName& name, FunctionCallInfo fcinfo) {
  const Oid function = resolve(procedure, name, TEXTOID);
  const NullableDatum result = pg::call([&] { return invoke(procedure, function, fcinfo); });
  if (result.isnull) {
    throw name.location
        .error(sqlstate::invalid_parameter_value, "#plcuda_include function {} returned NULL",
               pg::function_signature(function))
        .hint("Return an empty string to include nothing.");
  }
  return {.function = function,
          .name = NameStr(pg::FunctionTuple(function)->proname),
          .text = pg::call([&] { return TextDatumGetCString(result.value); })};
}

}  // namespace plcuda::handler::helpers
