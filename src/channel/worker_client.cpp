#include "channel/worker_client.hpp"

#include <algorithm>

namespace plcuda::channel {

// Holds a worker for one call. However the call ends, the worker is then either idle or dead.
class WorkerClient::Claim {
 public:
  explicit Claim(WorkerClient& client) : worker_(client.worker_) {
    if (!worker_) {
      client.slots_ = {};
      client.calls_served_ = 0;
      worker_ = std::make_unique<WorkerProcess>(client.command_, client.waiter_, client.output_);
    }
    worker_->claim();
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  ~Claim() {
    if (worker_->usable()) {
      worker_->release();
    } else {
      worker_.reset();
    }
  }

 private:
  std::unique_ptr<WorkerProcess>& worker_;
};

bool WorkerClient::call(Invocation& invocation) {
  // An old worker can turn out to be gone or unfit. A new one that vanishes too is no accident.
  constexpr int most_attempts = 2;
  std::optional<ModuleImage> image;
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    try {
      return attempt(invocation, image);
    } catch (const WorkerGone&) {
      worker_.reset();
    }
  }
  throw Error(sqlstate::system_error, "PL/CUDA worker ended before it could run the function");
}

bool WorkerClient::attempt(Invocation& invocation, std::optional<ModuleImage>& image) {
  const Claim claim(*this);

  const std::string& module_id = invocation.module_id();
  auto* slot = std::find_if(slots_.begin(), slots_.end(),
                            [&](const Slot& held) { return held.module_id == module_id; });
  if (slot == slots_.end()) {
    if (!image) {
      image = invocation.build_module();
    }
    if (image->traits.needs_own_process && calls_served_ != 0) {
      throw WorkerGone{};
    }
    slot = &load(module_id, *image);
  }
  slot->last_use = ++calls_served_;

  const CallOptions options = invocation.options();
  if (options.is_on_gpu) {
    worker_->allow_long_polling();
  }
  Request& request = worker_->begin_request();
  request.kind = Request::Kind::call;
  request.slot = index_of(*slot);
  request.result = options.result;
  request.managed_memory = options.managed_memory;
  request.idle_timeout_ms = options.idle_timeout_ms;
  ArgumentWriter writer(request, worker_->argument_buffer(), waiter_);
  invocation.write_arguments(writer);

  const Reply reply = worker_->exchange();
  if (reply.kind != Reply::Kind::value) {
    return reply.kind == Reply::Kind::null;
  }
  if (options.result.kind == ResultLayout::Kind::by_value) {
    invocation.take_result(reply.word);
  } else {
    invocation.take_result(worker_->result_bytes(reply.word));
  }
  return true;
}

WorkerClient::Slot& WorkerClient::load(const std::string& module_id, const ModuleImage& image) {
  Slot& slot = *std::min_element(slots_.begin(), slots_.end(), [](const Slot& a, const Slot& b) {
    return a.last_use < b.last_use;
  });
  slot = {};

  Request& request = worker_->begin_request();
  request.kind = Request::Kind::load;
  request.slot = index_of(slot);
  request.traits = image.traits;
  ArgumentWriter(request, worker_->argument_buffer(), waiter_)
      .add_copy(std::as_bytes(std::span(image.bytes)));
  worker_->exchange();
  if (!worker_->usable()) {
    throw WorkerGone{};
  }
  slot.module_id = module_id;
  return slot;
}

}  // namespace plcuda::channel
