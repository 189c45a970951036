#include "channel/worker_client.hpp"

#include <algorithm>

namespace plcuda::channel {
namespace {

bool has_changed(const OwnFile& file) { return file_stamp(file.path) != file.stamp; }

}  // namespace

// Holds a worker for one call. However the call ends, the worker is then either idle or dead.
class WorkerClient::Claim {
 public:
  explicit Claim(WorkerClient& client) : worker_(client.worker_) {
    if (!worker_) {
      client.held_ = {};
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
  const CallOptions options = invocation.options();
  Slot& slot = prepare_slot(invocation, options.function, image);
  slot.last_use = ++held_.calls_served;

  if (options.is_on_gpu) {
    worker_->allow_long_polling();
  }
  Request& request = worker_->begin_request();
  request.kind = Request::Kind::call;
  request.slot = index_of(slot);
  request.result = options.result;
  request.managed_memory = options.managed_memory;
  request.idle_timeout_ms = options.idle_timeout_ms;
  ArgumentWriter writer(request, worker_->argument_buffer(), waiter_);
  invocation.write_arguments(writer);

  const Reply reply = worker_->exchange(
      {.show_progress = [&invocation](Progress progress) { invocation.show_progress(progress); },
       .heeds_interrupts = slot.traits.heeds_interrupts});
  if (reply.kind != Reply::Kind::value) {
    return reply.kind == Reply::Kind::null;
  }
  if (options.result.kind == ResultLayout::Kind::by_value) {
    invocation.take_result(reply.word);
  } else {
    const bool has_rows = options.result.kind == ResultLayout::Kind::rows;
    invocation.take_result(
        worker_->result_bytes(reply.word, has_rows ? max_rows_size : max_value_size));
  }
  return true;
}

WorkerClient::Slot& WorkerClient::prepare_slot(Invocation& invocation, FunctionVersion function,
                                               std::optional<ModuleImage>& image) {
  if (held_.any_persistent) {
    unload_other_versions(function);
  }
  const std::string& module_id = invocation.module_id();
  auto* const slot = std::find_if(held_.slots.begin(), held_.slots.end(), [&](const Slot& each) {
    return each.module_id == module_id && (!each.traits.is_persistent || each.function == function);
  });
  if (slot != held_.slots.end()) {
    if (std::none_of(slot->own_files.begin(), slot->own_files.end(), has_changed)) {
      return *slot;
    }
    unload(*slot);
  }
  if (!image) {
    image = invocation.build_module();
  }
  if (!can_take(*image)) {
    throw WorkerGone{};
  }
  return load(module_id, function, *image);
}

// What a replaced function has kept may be large.
void WorkerClient::unload_other_versions(FunctionVersion function) {
  for (Slot& slot : held_.slots) {
    if (slot.traits.is_persistent && slot.function.oid == function.oid &&
        slot.function != function) {
      unload(slot);
    }
  }
}

// A library never leaves a worker, and the loader would take it for any other of its name.
bool WorkerClient::can_take(const ModuleImage& image) const {
  const auto clashes = [this](const OwnFile& file) {
    return std::any_of(held_.libraries.begin(), held_.libraries.end(), [&](const OwnFile& loaded) {
      return Path(loaded.path).filename() == Path(file.path).filename() && loaded != file;
    });
  };
  return !held_.is_reserved && !(image.traits.needs_own_process && held_.calls_served != 0) &&
         std::none_of(image.own_files.begin(), image.own_files.end(), clashes);
}

WorkerClient::Slot& WorkerClient::load(const std::string& module_id, FunctionVersion function,
                                       const ModuleImage& image) {
  const auto worth = [](const Slot& slot) {
    return std::pair(slot.traits.is_persistent, slot.last_use);
  };
  Slot& slot = *std::min_element(held_.slots.begin(), held_.slots.end(),
                                 [&](const Slot& a, const Slot& b) { return worth(a) < worth(b); });
  slot = {};

  Request& request = worker_->begin_request();
  request.kind = Request::Kind::load;
  request.slot = index_of(slot);
  request.traits = image.traits;
  ArgumentWriter(request, worker_->argument_buffer(), waiter_)
      .add_copy(std::as_bytes(std::span(image.bytes)));
  exchange_outside_call();

  slot = {module_id, function, image.traits, image.own_files};
  held_.any_persistent |= image.traits.is_persistent;
  held_.is_reserved = image.traits.needs_own_process;
  for (const OwnFile& file : image.own_files) {
    if (file.is_shared_library &&
        std::count(held_.libraries.begin(), held_.libraries.end(), file) == 0) {
      held_.libraries.push_back(file);
    }
  }
  return slot;
}

void WorkerClient::unload(Slot& slot) {
  // Its destructors could call into a library that has been overwritten.
  if (std::any_of(held_.libraries.begin(), held_.libraries.end(), has_changed)) {
    throw WorkerGone{};
  }
  slot = {};
  Request& request = worker_->begin_request();
  request.kind = Request::Kind::unload;
  request.slot = index_of(slot);
  exchange_outside_call();
}

void WorkerClient::exchange_outside_call() {
  worker_->exchange();
  if (!worker_->usable()) {
    throw WorkerGone{};
  }
}

}  // namespace plcuda::channel
