// The language's handlers for calls and for DO.
#include "handler/call_record.hpp"
#include "handler/helpers.hpp"
#include "handler/invocation.hpp"
#include "handler/row_delivery.hpp"
#include "handler/specialization.hpp"
#include "handler/submission.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

// Null for the procedure as it is.
std::shared_ptr<const ReadyProgram> program_for(const Procedure& procedure,
                                                FunctionCallInfo fcinfo) {
  // The body's own check goes first, so that it protects the include functions too.
  const std::optional<HelperName>& own_check = procedure.body.sanity_check;
  if (own_check) {
    helpers::run_sanity_check(procedure, *own_check, fcinfo);
  }
  if (!procedure.depends_on_arguments()) {
    return nullptr;
  }
  if (!procedure.has_includes()) {
    return specialize(procedure, nullptr, fcinfo);
  }

  const Body expanded = parse_body(procedure.text, [&](const HelperName& helper) {
    return helpers::run_include(procedure, helper, fcinfo);
  });
  if (expanded.sanity_check && !own_check) {
    helpers::run_sanity_check(procedure, *expanded.sanity_check, fcinfo);
  }
  return specialize(procedure, &expanded, fcinfo);
}

Datum run(const Procedure& procedure, FunctionCallInfo fcinfo) {
  settings::require_enabled();
  CallRecord record(procedure.oid);
  supervisor::meet_dispatcher();
  const std::shared_ptr<const ReadyProgram> special = program_for(procedure, fcinfo);
  if (special) {
    record.times.lap(channel::Phase::compile);
  }
  const ReadyProgram& program = special ? *special : procedure.as_is;
  if (Submission* const submission = Submission::of(fcinfo)) {
    submission->id = invoke_later(procedure, program, fcinfo, record.times, submission->submitter);
    record.leave_to_agent();
    PG_RETURN_NULL();
  }
  const Datum result = invoke(procedure, program, fcinfo, record.times);
  record.succeed();
  return result;
}

Datum call_function(FunctionCallInfo fcinfo, NameData& name) {
  const std::shared_ptr<const Procedure> procedure = Procedure::find(fcinfo->flinfo->fn_oid);
  name = procedure->name;
  return run(*procedure, fcinfo);
}

Datum run_block(const InlineCodeBlock& block) {
  FmgrInfo info{};
  info.fn_mcxt = CurrentMemoryContext;
  FunctionCallInfoBaseData call{};
  call.flinfo = &info;
  return run(Procedure(block.source_text), &call);
}

void add_error_context(void* name) {
  if (name == nullptr) {
    errcontext("PL/CUDA anonymous code block");
  } else if (const char* const text = NameStr(*static_cast<NameData*>(name)); *text != '\0') {
    errcontext("PL/CUDA function \"%s\"", text);
  }
}

// The context stands outside the boundary, where errors are raised.
template <class Work>
Datum with_error_context(NameData* name, Work work) {
  check_stack_depth();  // A helper can be a PL/CUDA function itself.
  ErrorContextCallback context{error_context_stack, add_error_context, name};
  error_context_stack = &context;
  const Datum result = pg::boundary(work);
  error_context_stack = context.previous;
  return result;
}

}  // namespace
}  // namespace plcuda::handler

extern "C" {
PGDLLEXPORT Datum plcuda_call_handler(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(plcuda_call_handler);

Datum plcuda_call_handler(PG_FUNCTION_ARGS) {
  using namespace plcuda::handler;
  if (row_delivery::is_in_progress(fcinfo)) {
    return row_delivery::next_row(fcinfo);
  }
  NameData name{};
  return with_error_context(&name, [&] { return call_function(fcinfo, name); });
}

PGDLLEXPORT Datum plcuda_inline_handler(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(plcuda_inline_handler);

Datum plcuda_inline_handler(PG_FUNCTION_ARGS) {
  using namespace plcuda::handler;
  const auto* const block = reinterpret_cast<const InlineCodeBlock*>(PG_GETARG_POINTER(0));
  return with_error_context(nullptr, [block] { return run_block(*block); });
}
}
