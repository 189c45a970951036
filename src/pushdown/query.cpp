#include "pushdown/query.hpp"

#include "language/session.hpp"
#include "pg/messages.hpp"
#include "settings/settings.hpp"
#include "supervisor/dispatcher_connection.hpp"

namespace plcuda::pushdown {
namespace {

namespace session = language::session;
using channel::Clock;

// Stores that take turns on the device would be loaded again for each batch of rows.
constexpr int most_loads = 2;

// A call of the worker's own module for queries.
class Launch final : public channel::Invocation {
 public:
  using Write = std::function<void(channel::ArgumentWriter&)>;

  Launch(channel::CallTimes& call_times, channel::DeviceId device, Write write)
      : Invocation(call_times), write_(std::move(write)), options_(session::call_options()) {
    const bool checks_accesses = settings::debug() && channel::is_cpu(device);
    image_.traits = {.uses_gpu = true,
                     .answers_queries = true,
                     .must_run_alone = checks_accesses,
                     .checks_accesses = checks_accesses};
    id_.assign(channel::ModuleKey().size(), checks_accesses ? '1' : '0');
    options_.result.kind = channel::ResultLayout::Kind::variable_length;
    options_.managed_memory = channel::ManagedMemory::never;
    session::describe_worker(options_.worker, device, true);
  }

  const std::string& module_id() override { return id_; }
  const channel::ModuleImage& build_module() override { return image_; }
  const channel::CallOptions& options() override { return options_; }
  void write_arguments(channel::ArgumentWriter& writer) override { write_(writer); }
  void show_progress(channel::Progress /*progress*/) override {}
  void show_output(std::string_view line) override { pg::show_output(line); }
  bool output_would_wait() override { return pg::client_is_behind(); }
  void take_result(uint64_t /*word*/) override {}
  void take_result(Bytes bytes) override { answer.reply.append(bytes); }

  Answer answer;

 private:
  Write write_;
  channel::CallOptions options_;
  std::string id_;
  channel::ModuleImage image_;
};

// An idle cursor, or this query's next scan, must not keep another image from its room.
struct UnpinAtEnd {
  ~UnpinAtEnd() { stores.unpin_images(); }
  gstore::CallStores& stores;
};

}  // namespace

Error invalid_answer() {
  return Error(sqlstate::external_routine_exception, "the kernel of a query gave an invalid answer")
      .hint("A row function probably wrote outside its own memory.");
}

void Query::compile(const gstore::CallStores& stores) {
  if (const auto& key = stores.find(store_).key; key && !kernel_) {
    const Clock::time_point start = Clock::now();
    kernel_ = kernel_for(shape_, key->device);
    times_.compile += Clock::now() - start;
  }
}

void Query::write(channel::ArgumentWriter& writer, const gstore::CallStores& stores,
                  Window window) const {
  const auto& key = stores.find(store_).key;
  if (!key) {
    writer.add_store(key, {});
    return;
  }
  const std::vector<Inputs::Column>& columns = shape_.inputs().columns;
  channel::QueryRequest request{.mode = shape_.mode(),
                                .kernel_key = kernel_->key,
                                .kernel_bytes = kernel_->image.size(),
                                .key_count = parameters_.keys().size(),
                                .results = shape_.results(),
                                .column_count = static_cast<uint32_t>(columns.size()),
                                .columns = {},
                                .parameters = parameters_.words(),
                                .begin = window.begin,
                                .end = window.end,
                                .most_rows = window.most_rows};
  std::transform(columns.begin(), columns.end(), request.columns,
                 [](const Inputs::Column& column) { return column.place; });
  writer.add_store(key, {bytes_of(request), std::as_bytes(std::span(parameters_.keys())),
                         std::as_bytes(std::span(kernel_->image))});
}

Answer Query::run(gstore::CallStores& stores, Window window) {
  settings::require_enabled();
  compile(stores);
  channel::CallTimes unused;
  const Clock::time_point start = unused.last_lap;
  supervisor::meet_dispatcher();
  Launch call(unused, stores.find(store_).key->device,
              [&](channel::ArgumentWriter& writer) { write(writer, stores, window); });
  const UnpinAtEnd pins{stores};
  while (!session::call(call)) {
    if (++loads_ > most_loads) {
      throw Error(sqlstate::out_of_memory, "the image of the table does not stay on the device");
    }
    stores.load_images();
  }
  if (call.answer.reply.size() < sizeof(channel::QueryReply)) {
    throw invalid_answer();
  }
  times_.kernel += call.answer.head().kernel_time;
  times_.load += Clock::now() - start - call.answer.head().kernel_time;
  return std::move(call.answer);
}

}  // namespace plcuda::pushdown
