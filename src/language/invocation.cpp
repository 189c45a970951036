#include "language/invocation.hpp"

#include "gstore/images/call_stores.hpp"
#include "language/arguments.hpp"
#include "language/progress.hpp"
#include "language/result.hpp"
#include "language/row_delivery.hpp"
#include "language/session.hpp"
#include "language/table_columns.hpp"
#include "settings/device.hpp"
#include "settings/settings.hpp"

namespace plcuda::language {
namespace {

class SqlInvocation final : public channel::Invocation {
 public:
  SqlInvocation(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo)
      : procedure_(procedure),
        signature_(procedure.signature),
        program_(program),
        fcinfo_(fcinfo) {}

  const std::string& module_id() override {
    if (!settings::debug() && settings::include_path().empty() &&
        settings::library_path().empty()) {
      return program_.id();
    }
    id_with_settings_ = fmt::format("{} {} {}\n{}", program_.id(), settings::debug(),
                                    settings::include_path(), settings::library_path());
    return id_with_settings_;
  }

  channel::ModuleImage build_module() override {
    const bool was_built_at_creation =
        OidIsValid(procedure_.oid) && !procedure_.depends_on_arguments();
    channel::ModuleImage image =
        session::build(program_.program(),
                       was_built_at_creation ? session::Warnings::hide : session::Warnings::show);
    image.traits.is_persistent = program_.is_persistent();
    return image;
  }

  channel::CallOptions options() override {
    return {.function = {procedure_.oid, procedure_.version},
            .result = layout_of(signature_),
            .managed_memory = settings::managed_memory(),
            .idle_timeout_ms = settings::idle_timeout_ms(),
            .is_on_gpu = settings::chosen_device_type() == compiler::DeviceType::gpu};
  }

  void write_arguments(channel::ArgumentWriter& writer) override {
    for (size_t i = 0; i < signature_.arguments.size(); ++i) {
      if (is_store(i)) {
        const auto& [store, key] = stores_.find(DatumGetObjectId(fcinfo_->args[i].value));
        writer.add_store(key, program_.has_variable(i) ? column_types_of(*store)
                                                       : std::span<const channel::ColumnType>());
      } else {
        write_argument(writer, fcinfo_->args[i], signature_.arguments[i], program_.matrix_order());
      }
    }
  }

  void show_progress(channel::Progress progress) override { progress_.update(progress); }

  void take_result(uint64_t word) override {
    if (!signature_.outputs.empty()) {
      result_ = {.value = copy_result(word, signature_.outputs.front().value), .isnull = false};
    }
  }

  void take_result(std::span<const std::byte> bytes) override {
    if (signature_.returns_rows()) {
      rows_ = Rows::copy(bytes);
    } else {
      result_ = {.value = copy_result(bytes, signature_.outputs.front().value), .isnull = false};
    }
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
    if (signature_.outputs.empty()) {
      PG_RETURN_VOID();
    }
    if (signature_.returns_rows()) {
      return deliver_rows();
    }
    result_ = accept_result(result_, signature_.outputs.front(), program_.matrix_order(), fcinfo_);
    fcinfo_->isnull = result_.isnull;
    return result_.value;
  }

 private:
  bool is_store(size_t argument) const {
    return signature_.arguments[argument].passing == Passing::store &&
           !fcinfo_->args[argument].isnull;
  }

  Datum deliver_rows() {
    Rows* const rows = rows_ != nullptr ? rows_ : Rows::copy({});
    rows->accept(signature_, program_.matrix_order(), fcinfo_);
    return pg::call([&] {
      return signature_.interface.returns_set ? row_delivery::start_set(rows, fcinfo_)
                                              : row_delivery::one_record(rows, fcinfo_);
    });
  }

  const Procedure& procedure_;
  const Signature& signature_;
  const ReadyProgram& program_;
  FunctionCallInfo fcinfo_;
  std::string id_with_settings_;
  gstore::CallStores stores_;
  ShownProgress progress_{procedure_.oid};
  NullableDatum result_{.value = 0, .isnull = true};
  Rows* rows_ = nullptr;
};

}  // namespace

Datum invoke(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo) {
  if (procedure.signature.interface.returns_set) {
    pg::call([fcinfo] { row_delivery::require_set_context(fcinfo); });
  }
  if (program.is_persistent() && !OidIsValid(procedure.oid)) {
    throw Error(sqlstate::feature_not_supported, "a DO block cannot have #plcuda_persistent");
  }
  return SqlInvocation(procedure, program, fcinfo).run();
}

}  // namespace plcuda::language
