// The language's call handler.
#include "gstore/images/call_stores.hpp"
#include "language/arguments.hpp"
#include "language/helpers.hpp"
#include "language/result.hpp"
#include "language/session.hpp"
#include "settings/device.hpp"
#include "settings/settings.hpp"

namespace plcuda::language {
namespace {

class SqlInvocation final : public channel::Invocation {
 public:
  SqlInvocation(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo)
      : signature_(procedure.signature),
        program_(program),
        fcinfo_(fcinfo),
        warnings_(procedure.has_includes() ? session::Warnings::show : session::Warnings::hide) {}

  const std::string& module_id() override { return program_.module_id(settings::debug()); }
  channel::ModuleImage build_module() override {
    return session::build(program_.program(), warnings_);
  }

  channel::CallOptions options() override {
    return {.result = layout_of(signature_.result.value),
            .managed_memory = settings::managed_memory(),
            .idle_timeout_ms = settings::idle_timeout_ms(),
            .is_on_gpu = settings::chosen_device_type() == compiler::DeviceType::gpu};
  }

  void write_arguments(channel::ArgumentWriter& writer) override {
    for (size_t i = 0; i < signature_.arguments.size(); ++i) {
      if (is_store(i)) {
        stores_.write_argument(writer, DatumGetObjectId(fcinfo_->args[i].value));
      } else {
        write_argument(writer, fcinfo_->args[i], signature_.arguments[i], program_.matrix_order());
      }
    }
  }

  void take_result(uint64_t word) override {
    result_ = {.value = copy_result(word, signature_.result.value), .isnull = false};
  }

  void take_result(std::span<const std::byte> bytes) override {
    result_ = {.value = copy_result(bytes, signature_.result.value), .isnull = false};
  }

  Datum run() {
    for (size_t i = 0; i < signature_.arguments.size(); ++i) {
      if (is_store(i)) {
        stores_.add(DatumGetObjectId(fcinfo_->args[i].value));
      }
    }
    while (!session::worker().call(*this)) {
      stores_.load_images();
    }
    result_ = accept_result(result_, signature_.result, program_.matrix_order(), fcinfo_);
    fcinfo_->isnull = result_.isnull;
    return result_.value;
  }

 private:
  bool is_store(size_t argument) const {
    return signature_.arguments[argument].passing == Passing::store &&
           !fcinfo_->args[argument].isnull;
  }

  const Signature& signature_;
  const ReadyProgram& program_;
  FunctionCallInfo fcinfo_;
  session::Warnings warnings_;
  gstore::CallStores stores_;
  NullableDatum result_{.value = 0, .isnull = true};
};

Datum call_function(FunctionCallInfo fcinfo, NameData& name) {
  const std::shared_ptr<const Procedure> procedure = Procedure::find(fcinfo->flinfo->fn_oid);
  name = procedure->name;

  // The body's own check goes first, so that it protects the include functions too.
  const std::optional<HelperName>& own_check = procedure->body.sanity_check;
  if (own_check) {
    helpers::run_sanity_check(*procedure, *own_check, fcinfo);
  }
  if (!procedure->has_includes()) {
    return SqlInvocation(*procedure, procedure->as_is, fcinfo).run();
  }

  const Body expanded = parse_body(procedure->text, [&](const HelperName& helper) {
    return helpers::run_include(*procedure, helper, fcinfo);
  });
  if (expanded.sanity_check && !own_check) {
    helpers::run_sanity_check(*procedure, *expanded.sanity_check, fcinfo);
  }
  const ReadyProgram program(expanded, procedure->signature);
  return SqlInvocation(*procedure, program, fcinfo).run();
}

void add_error_context(void* name) {
  if (const char* const text = NameStr(*static_cast<NameData*>(name)); *text != '\0') {
    errcontext("PL/CUDA function \"%s\"", text);
  }
}

}  // namespace
}  // namespace plcuda::language

extern "C" {
PGDLLEXPORT Datum plcuda_call_handler(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(plcuda_call_handler);

// The context stands outside the boundary, where errors are raised.
Datum plcuda_call_handler(PG_FUNCTION_ARGS) {
  check_stack_depth();  // A helper can be a PL/CUDA function itself.
  NameData name{};
  ErrorContextCallback context{error_context_stack, plcuda::language::add_error_context, &name};
  error_context_stack = &context;
  const Datum result =
      plcuda::pg::boundary([&] { return plcuda::language::call_function(fcinfo, name); });
  error_context_stack = context.previous;
  return result;
}
}
