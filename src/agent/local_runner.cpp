#include "agent/local_runner.hpp"

namespace plcuda::agent {
namespace {

using namespace channel;

// The job's input is never given to a function, so a call that is made again starts as the first.
class JobInvocation final : public Invocation {
 public:
  JobInvocation(Job& job, Waiter& waiter)
      : Invocation(job.slot().times),
        job_(job),
        waiter_(waiter),
        id_(job.slot().module_id.data()) {}

  const std::string& module_id() override { return id_; }
  const ModuleImage& build_module() override {
    if (any_has_changed(job_.module->own_files)) {
      throw Error(sqlstate::object_not_in_prerequisite_state,
                  "a header or library of the function changed after the call was submitted")
          .hint("Submit it again.");
    }
    return *job_.module;
  }

  const CallOptions& options() override { return job_.slot().options; }
  void write_arguments(ArgumentWriter& writer) override {
    writer.copy_all(job_.slot().request, job_.input());
  }
  void show_progress(Progress /*progress*/) override {}  // The dispatcher reads it for itself.
  void show_output(std::string_view line) override { job_.add_output(line); }
  bool output_would_wait() override { return false; }

  void take_result(uint64_t word) override {
    job_.slot().word = word;
    job_.slot().has_value = true;
  }
  void take_result(Bytes bytes) override { job_.set_result(bytes, waiter_); }

 private:
  Job& job_;
  Waiter& waiter_;
  std::string id_;
};

}  // namespace

LocalRunner::LocalRunner(Path dispatcher_directory, int32_t backend, Waiter& waiter)
    : dispatcher_directory_(std::move(dispatcher_directory)),
      backend_(backend),
      waiter_(waiter),
      caller_([this] { return connect(); }, waiter) {}

// Only a backend can start a dispatcher, as it does at each submission.
std::unique_ptr<dispatcher::Link> LocalRunner::connect() {
  UniqueFd socket = connect_in(dispatcher_directory_);
  if (!socket) {
    throw Error(sqlstate::system_error, "the PL/CUDA dispatcher ended before the call did")
        .hint("Submit it again. The server's log may say why.");
  }
  auto link = std::make_unique<dispatcher::Link>(std::move(socket), backend_, waiter_);
  board_ = link->share_board();
  return link;
}

void LocalRunner::run(Job& job) {
  Slot& slot = job.slot();
  slot.times.lap(Phase::queue);
  const auto count = [&](bool has_failed) {
    if (board_) {
      board_->statistics.record(slot.options.worker.database, slot.options.function.oid, slot.times,
                                has_failed);
    }
  };
  try {
    JobInvocation invocation(job, waiter_);
    if (!caller_.call(invocation)) {
      throw Error(sqlstate::system_error, "the image of a store went before the call could use it")
          .detail("The keeper has ended, or the store has been dropped.");
    }
  } catch (...) {
    count(true);
    throw;
  }
  count(false);
}

}  // namespace plcuda::agent
