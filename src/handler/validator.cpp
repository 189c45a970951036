// What CREATE FUNCTION checks.
#include "compiler/gpu_features.hpp"
#include "handler/helpers.hpp"
#include "language/query_code.hpp"
#include "language/session.hpp"
#include "pg/messages.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

void warn_of_unstated_order(const Body& body) {
  if (!body.matrix_order && (body.mentions("MatrixType") || body.mentions("ARRAY_MATRIX"))) {
    pg::report(WARNING,
               Error(sqlstate::warning, "function uses matrices and does not state their order")
                   .detail("It gets values row by row, as SQL has them: values[row * width + "
                           "column]. PG-Strom 2.x gave them column by column.")
                   .hint("Add \"#plcuda_matrix_order column\" to a program written for PG-Strom, "
                         "or \"#plcuda_matrix_order row\" to silence this."));
  }
}

void warn_of_private_worker() {
  pg::report(
      WARNING,
      Error(sqlstate::warning, "function will not run in the shared worker")
          .detail("It does what cannot be put down to one call there, such as starting a thread, "
                  "writing to std::cout, or printing from a kernel.")
          .hint("Its calls still work, one at a time in each connection."));
}

// A query would otherwise find out later, and only run slowly.
void check_for_queries(const Procedure& row_function) {
  if (pg::FunctionTuple(row_function.oid)->provolatile == PROVOLATILE_VOLATILE) {
    pg::report(WARNING, Error(sqlstate::warning, "a volatile row function never runs on the device")
                            .hint("Declare it IMMUTABLE."));
  } else {
    try_compiling_for_queries(row_function);
  }
}

Datum validate(FunctionCallInfo fcinfo) {
  const Oid function = PG_GETARG_OID(0);
  if (!pg::call([&] { return CheckFunctionValidatorAccess(fcinfo->flinfo->fn_oid, function); })) {
    PG_RETURN_VOID();
  }
  if (!check_function_bodies) {
    [[maybe_unused]] const Signature supported{pg::FunctionTuple(function)};
    PG_RETURN_VOID();
  }
  const std::shared_ptr<const Procedure> procedure = Procedure::find(function);
  helpers::validate(*procedure);
  warn_of_unstated_order(procedure->body);
  // A build may have to ask the GPU what it is.
  if (!procedure->depends_on_arguments() && settings::is_enabled()) {
    try {
      const channel::ModuleImage image =
          session::build(procedure->as_is.program(), session::Warnings::show);
      if (procedure->body.is_concurrent && image.traits.must_run_alone && !settings::debug()) {
        warn_of_private_worker();
      }
      if (procedure->body.is_row) {
        check_for_queries(*procedure);
      }
    } catch (const compiler::NeedsGpu& error) {
      pg::report(WARNING, error);
    }
  }
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace plcuda::handler

PLCUDA_EXPORT_FUNCTION(plcuda_validator, plcuda::handler::validate)
