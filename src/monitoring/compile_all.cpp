// plcuda.compile_all. It builds as a call would, and runs neither a function nor its helpers.
#include "handler/helpers.hpp"
#include "language/query_code.hpp"
#include "language/session.hpp"
#include "pg/local_state.hpp"
#include "pg/relation.hpp"
#include "pg/result_rows.hpp"
#include "pg/subtransaction.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace plcuda::monitoring {
namespace {

using language::Procedure;

std::vector<Oid> list_functions() {
  std::vector<Oid> functions;
  pg::search_catalog({ProcedureRelationId}, [&](HeapTuple row, TupleDesc /*columns*/) {
    const auto& function = pg::form_of<FormData_pg_proc>(row);
    if (Procedure::is_our_language(function.prolang)) {
      functions.push_back(function.oid);
    }
  });
  std::ranges::sort(functions);
  return functions;
}

void apply_set_clauses(const pg::FunctionTuple& function) {
  pg::call([&] {
    bool is_null = false;
    const Datum clauses =
        SysCacheGetAttr(PROCOID, function.get(), Anum_pg_proc_proconfig, &is_null);
    if (!is_null) {
      ProcessGUCArray(DatumGetArrayTypeP(clauses), superuser() ? PGC_SUSET : PGC_USERSET,
                      PGC_S_SESSION, GUC_ACTION_SAVE);
    }
  });
}

// With the role and the settings that a call would have.
void as_in_call(const pg::FunctionTuple& function, const std::function<void()>& work) {
  const bool is_definer = function->prosecdef;
  pg::run_as(is_definer ? function->proowner : GetUserId(),
             is_definer ? SECURITY_LOCAL_USERID_CHANGE : 0, [&] {
               apply_set_clauses(function);
               work();
             });
}

// Returns why only a call can tell, or nothing if it has compiled.
std::string_view compile(const pg::FunctionTuple& function) {
  const std::shared_ptr<const Procedure> procedure = Procedure::find(function->oid);
  handler::helpers::validate(*procedure);
  if (procedure->depends_on_arguments()) {
    return procedure->has_includes() ? "Its #plcuda_include makes the source at each call."
                                     : "Its #plcuda_specialize needs the values of a call.";
  }
  language::session::build(procedure->as_is.program(), language::session::Warnings::hide);
  if (procedure->body.is_row && function->provolatile != PROVOLATILE_VOLATILE) {
    language::try_compiling_for_queries(*procedure);
  }
  return {};
}

std::optional<Datum> field(const char* text) {
  return pg::text_or_null(text != nullptr ? text : "");
}

void report_on(Oid id, pg::ResultRows& rows) {
  std::string_view obstacle;
  ErrorData* const error = pg::try_in_subtransaction([&] {
    const pg::FunctionTuple function(id);
    as_in_call(function, [&] { obstacle = compile(function); });
  });
  if (error == nullptr && obstacle.empty()) {
    rows.add({id, BoolGetDatum(true), {}, {}, {}, {}});
  } else if (error == nullptr) {
    rows.add({id,
              {},
              {},
              field("function can be checked only by calling it"),
              pg::text_or_null(obstacle),
              {}});
  } else if (error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
    throw pg::ServerError{error};
  } else if (pg::function_exists(id)) {  // It may have been dropped while others were compiled.
    rows.add({id, BoolGetDatum(false), field(unpack_sql_state(error->sqlerrcode)),
              field(error->message), field(error->detail), field(error->hint)});
  }
}

Datum compile_all(FunctionCallInfo fcinfo) {
  // A grant is not enough: it applies the SET clauses of functions that the role may not call.
  if (!pg::call(superuser)) {
    throw Error(sqlstate::insufficient_privilege, "must be superuser to compile all functions");
  }
  settings::require_enabled();
  pg::ResultRows rows(fcinfo);
  for (const Oid function : list_functions()) {
    pg::check_for_interrupts();
    report_on(function, rows);
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_compile_all, compile_all)

}  // namespace plcuda::monitoring
