#include "handler/invocation.hpp"

#include "base/sha256.hpp"
#include "gstore/images/call_stores.hpp"
#include "gstore/privileges.hpp"
#include "handler/arguments.hpp"
#include "handler/call_result.hpp"
#include "handler/later_result.hpp"
#include "handler/placement.hpp"
#include "handler/progress.hpp"
#include "handler/result.hpp"
#include "handler/row_delivery.hpp"
#include "handler/table_columns.hpp"
#include "language/session.hpp"
#include "pg/messages.hpp"
#include "pushdown/row_filter.hpp"
#include "settings/settings.hpp"

namespace plcuda::handler {
namespace {

using namespace language;
using channel::Phase;

class SqlInvocation final : public channel::Invocation {
 public:
  SqlInvocation(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo,
                channel::CallTimes& call_times)
      : Invocation(call_times),
        procedure_(procedure),
        signature_(procedure.signature),
        program_(program),
        fcinfo_(fcinfo),
        options_(session::call_options()) {
    options_.function = {procedure.oid, procedure.version};
    options_.result = layout_of(signature_);
    if (settings::debug() || !settings::include_path().empty() ||
        !settings::library_path().empty()) {
      id_with_settings_ = Sha256()
                              .add(program_.id())
                              .add(settings::debug() ? "debug" : "")
                              .add(settings::include_path())
                              .add(settings::library_path())
                              .hex();
    }
  }

  const std::string& module_id() override {
    return id_with_settings_.empty() ? program_.id() : id_with_settings_;
  }

  const channel::ModuleImage& build_module() override {
    if (!image_ || channel::any_has_changed(image_->own_files)) {
      const bool warns =
          !image_ && (!OidIsValid(procedure_.oid) || procedure_.depends_on_arguments());
      image_ = session::build(program_.program(),
                              warns ? session::Warnings::show : session::Warnings::hide,
                              options_.worker.device);
      image_->traits.is_persistent = program_.is_persistent();
    }
    return *image_;
  }

  const channel::CallOptions& options() override { return options_; }

  void write_arguments(channel::ArgumentWriter& writer) override {
    for (size_t i = 0; i < signature_.arguments.size(); ++i) {
      if (is_given(i, Passing::store)) {
        const auto& given = stores_.find(DatumGetObjectId(fcinfo_->args[i].value));
        writer.add_store(
            given.key,
            {program_.has_variable(i) ? std::as_bytes(column_types_of(*given.store)) : Bytes()});
      } else if (is_given(i, Passing::filter)) {
        filters_.at(i).write(writer, stores_);
      } else {
        write_argument(writer, fcinfo_->args[i], signature_.arguments[i], program_.matrix_order());
      }
    }
  }

  void show_progress(channel::Progress progress) override { progress_.update(progress); }

  void show_output(std::string_view line) override { pg::show_output(line); }
  bool output_would_wait() override { return pg::client_is_behind(); }
  void take_result(uint64_t word) override { result_.take(word); }
  void take_result(Bytes bytes) override { result_.take(bytes); }

  Datum run() {
    choose_worker(false);
    if (!options_.worker.is_shared && async::wait_for_ordered_calls()) {
      times.lap(Phase::queue);
    }
    try {
      while (!session::call(*this)) {
        stores_.load_images();
        times.lap(Phase::transfer);
      }
    } catch (const Error& error) {
      for (auto& [argument, filter] : filters_) {
        filter.raise_cause_of(error, stores_);
      }
      throw;
    }
    return result_.deliver(fcinfo_, CallResult::Sets::as_preferred);
  }

  // Only this backend can load the images that its snapshot sees, so it cannot wait to be asked.
  int64 submit(Oid submitter) {
    const int pins = choose_worker(true) ? stores_.load_images() : -1;
    times.lap(Phase::transfer);
    return async::start_local(describe_later_call(procedure_, program_.matrix_order(), submitter),
                              *this, pins);
  }

 private:
  // True if the call needs images.
  bool choose_worker(bool is_asynchronous) {
    add_stores();
    const bool is_concurrent = program_.program().is_concurrent;
    const std::optional<channel::DeviceId> of_stores = stores_.place();
    for (auto& [argument, filter] : filters_) {
      filter.compile(stores_);
      times.lap(Phase::compile);
    }
    session::describe_worker(options_.worker,
                             of_stores ? *of_stores : choose_device(is_concurrent, is_asynchronous),
                             is_concurrent);
    return of_stores.has_value();
  }

  void add_stores() {
    for (size_t i = 0; i < signature_.arguments.size(); ++i) {
      if (is_given(i, Passing::store)) {
        const auto store =
            gstore::Store::open(DatumGetObjectId(fcinfo_->args[i].value), AccessShareLock);
        gstore::require_select_on_all_columns(*store);
        stores_.add(store);
      } else if (is_given(i, Passing::filter)) {
        filters_.emplace(i, fcinfo_->args[i].value);
      }
    }
    const bool takes_stores = !stores_.empty();
    for (const auto& [argument, filter] : filters_) {
      if (!takes_stores) {
        stores_.add(filter.store());
      } else if (!stores_.has(filter.store()->id)) {
        throw Error(sqlstate::invalid_parameter_value,
                    "the row filter is for table \"{}\", which this call does not take",
                    filter.store()->name);
      }
    }
  }

  bool is_given(size_t argument, Passing passing) const {
    return signature_.arguments[argument].passing == passing && !fcinfo_->args[argument].isnull;
  }

  const Procedure& procedure_;
  const Signature& signature_;
  const ReadyProgram& program_;
  FunctionCallInfo fcinfo_;
  channel::CallOptions options_;
  std::optional<channel::ModuleImage> image_;
  std::string id_with_settings_;
  gstore::CallStores stores_;
  std::map<size_t, pushdown::RowFilter> filters_;  // By argument.
  ShownProgress progress_{procedure_.oid};
  CallResult result_{signature_, program_.matrix_order()};
};

}  // namespace

Datum invoke(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo,
             channel::CallTimes& times) {
  if (procedure.signature.interface.returns_set) {
    pg::call([fcinfo] { row_delivery::require_set_context(fcinfo); });
  }
  if (program.is_persistent() && !OidIsValid(procedure.oid)) {
    throw Error(sqlstate::feature_not_supported, "a DO block cannot have #plcuda_persistent");
  }
  return SqlInvocation(procedure, program, fcinfo, times).run();
}

int64 invoke_later(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo,
                   channel::CallTimes& times, Oid submitter) {
  return SqlInvocation(procedure, program, fcinfo, times).submit(submitter);
}

}  // namespace plcuda::handler
