#include "channel/worker_client.hpp"

#include <poll.h>

#include <algorithm>

namespace plcuda::channel {
namespace {

using State = Lease::State;

constexpr size_t most_known_modules = 256;

// A killed process may sit in a driver call for any length of time, and a cancel has to return.
constexpr int longest_wait_for_death_ms = 500;

}  // namespace

// Holds a lane for one call. However the call ends, the lane is then either idle or given up.
class WorkerClient::Claim {
 public:
  Claim(WorkerClient& client, const CallOptions& options) : client_(client) {
    const std::unique_ptr<Held>& held = client.held_;
    if (!held || !held->lease.change(held->number, State::idle, State::in_use)) {
      client.acquire(options);
    } else if (held->lease.is_recalled && held->last_statement != options.statement) {
      client.give_way();
      client.acquire(options);
    }
    held->last_statement = options.statement;
    Lease& lease = held->lease;
    if (lease.role.load(std::memory_order_relaxed) != options.role) {
      lease.role = options.role;
      lease.has_served_several_roles = true;
    }
    lease.function.store(options.function.oid, std::memory_order_relaxed);
    lease.idle_timeout_ms.store(options.idle_timeout_ms, std::memory_order_relaxed);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  ~Claim() {
    Held& held = *client_.held_;
    if (!held.channel.usable() || client_.wants_new_worker_) {
      client_.leave();
      return;
    }
    held.channel.release();
    held.lease.last_use.store(client_.invocation_->times.last_lap, std::memory_order_relaxed);
    // What persistent functions have kept lasts at least to the next statement.
    if (held.lease.is_recalled && !held.channel.holds_state()) {
      client_.give_way();
    } else {
      held.lease.change(held.number, State::in_use, State::idle);
    }
  }

 private:
  WorkerClient& client_;
};

void WorkerClient::acquire(const CallOptions& options) {
  held_.reset();
  try {
    if (!link_) {
      link_ = connect_();
    }
    dispatcher::Answer grant =
        link_->exchange({.kind = dispatcher::Request::Kind::acquire,
                         .policy = options.policy,
                         .role = options.role,
                         .function = options.function.oid,
                         .worker = kind_,
                         .wants_new_worker = std::exchange(wants_new_worker_, false)});
    // NOLINTNEXTLINE(modernize-make-unique): that cannot build a channel in place.
    held_.reset(new Held{
        link_->board().leases.at(grant.lease_index),
        grant.lease_number,
        grant.tenancy,
        grant.holds_foreign_state,
        options.statement,
        {ChannelFiles::attached_to(grant.packet), kind_, [this] { return link_->ending(); },
         waiter_, [this](std::string_view line) { take_output(line); }},
        {}});
  } catch (const dispatcher::Gone&) {
    link_.reset();
    throw WorkerGone{};
  } catch (...) {
    link_.reset();  // Which gives up the place in the queue.
    throw;
  }
  invocation_->times.lap(Phase::queue);
}

void WorkerClient::give_way() {
  held_->lease.change(held_->number, State::in_use, State::closed);
  link_->tell(dispatcher::Request::Kind::notify);
  held_.reset();
}

// When this returns, what a private worker was doing has stopped.
void WorkerClient::leave() {
  held_.reset();
  link_->tell(dispatcher::Request::Kind::leave);
  pollfd news{.fd = link_->socket().get(), .events = POLLIN, .revents = 0};
  if (!kind_.is_shared && !link_->ending()) {
    TEMP_FAILURE_RETRY(poll(&news, 1, longest_wait_for_death_ms));
  }
  if (link_->has_closed()) {
    link_.reset();
  }
}

WorkerClient::Outcome WorkerClient::call(Invocation& invocation) {
  invocation_ = &invocation;
  withheld_output_.clear();
  Reply::Kind kind = Reply::Kind::null;
  try {
    kind = attempt(nullptr);
    if (kind == Reply::Kind::module_missing) {
      // A build takes seconds, in which others can have the lane.
      const ModuleImage& image = invocation.build_module();
      invocation.times.lap(Phase::compile);
      if (kind_.is_shared && image.traits.must_run_alone) {
        return Outcome::needs_private_worker;
      }
      kind = attempt(&image);
    }
  } catch (const CallLost&) {
    throw;
  } catch (...) {
    show_withheld_output();
    throw;
  }
  show_withheld_output();
  if (kind == Reply::Kind::module_missing || kind == Reply::Kind::needs_new_worker) {
    throw WorkerGone{};
  }
  return kind == Reply::Kind::image_missing ? Outcome::image_missing : Outcome::done;
}

Reply::Kind WorkerClient::attempt(const ModuleImage* image) {
  const CallOptions& options = invocation_->options();
  const Claim claim(*this, options);
  held_->channel.claim();
  if (held_->holds_foreign_state) {
    remove_foreign_state();
  }

  const std::string& id = invocation_->module_id();
  std::vector<KnownModule>& modules = held_->modules;
  const auto known = std::find_if(modules.begin(), modules.end(), [&](const KnownModule& each) {
    return each.function == options.function && each.id == id;
  });
  if (known != modules.end()) {
    if (const Reply::Kind kind = run(*known); kind != Reply::Kind::module_missing) {
      return kind;
    }
    modules.erase(known);
  }

  const Reply found = find_or_load(image);
  if (found.kind != Reply::Kind::value) {
    wants_new_worker_ = found.kind == Reply::Kind::needs_new_worker;
    return found.kind;
  }
  // The worker hears of a return to another version only if that has to be found again.
  std::erase_if(modules, [&, is_full = modules.size() == most_known_modules](const auto& each) {
    return is_full ||
           (each.function.oid == options.function.oid && each.function != options.function);
  });
  return run(
      modules.emplace_back(KnownModule{options.function, id, found.word, found.heeds_interrupts}));
}

// Any question makes the worker do it. Its destructors' words and faults are not this call's.
void WorkerClient::remove_foreign_state() {
  try {
    ask(Request::Kind::find, std::string(ModuleKey().size(), ' '), nullptr);
  } catch (const Error&) {
    throw WorkerGone{};
  }
  if (!held_->channel.usable()) {
    throw WorkerGone{};
  }
  held_->holds_foreign_state = false;
}

Reply WorkerClient::ask(Request::Kind kind, const std::string& module_id,
                        const ModuleImage* image) {
  WorkerChannel& channel = held_->channel;
  Request& request = channel.begin_request();
  request.kind = kind;
  module_id.copy(request.key.data(), request.key.size());
  request.function = invocation_->options().function;
  request.tenancy = held_->tenancy;
  ArgumentWriter writer(request, channel.argument_buffer(), waiter_);
  if (image != nullptr) {
    writer.add_copy(image->encode().bytes());
  }
  return channel.exchange();
}

Reply WorkerClient::find_or_load(const ModuleImage* image) {
  Reply reply = ask(Request::Kind::find, invocation_->module_id(), nullptr);
  if (reply.kind == Reply::Kind::module_missing && image != nullptr) {
    reply = ask(Request::Kind::load, invocation_->module_id(), image);
  }
  invocation_->times.lap(Phase::queue);
  return reply;
}

Reply::Kind WorkerClient::run(const KnownModule& module) {
  Invocation& invocation = *invocation_;
  const CallOptions& options = invocation.options();
  WorkerChannel& channel = held_->channel;
  Request& request = channel.begin_request();
  request.kind = Request::Kind::call;
  request.module = module.number;
  request.result = options.result;
  request.managed_memory = options.managed_memory;
  request.device_memory_limit = options.device_memory_limit;
  ArgumentWriter writer(request, channel.argument_buffer(), waiter_);
  invocation.write_arguments(writer);
  invocation.times.lap(Phase::transfer);

  Reply reply;
  try {
    reply = channel.exchange(
        {.show_progress = [&invocation](Progress progress) { invocation.show_progress(progress); },
         .heeds_interrupts = module.heeds_interrupts});
  } catch (...) {
    invocation.times.lap(Phase::run);
    throw;
  }
  invocation.times.lap(Phase::run);

  if (reply.kind == Reply::Kind::value && options.result.kind == ResultLayout::Kind::by_value) {
    invocation.take_result(reply.word);
  } else if (reply.kind == Reply::Kind::value) {
    const bool has_rows = options.result.kind == ResultLayout::Kind::rows;
    invocation.take_result(
        channel.result_bytes(reply.word, has_rows ? max_rows_size : max_value_size));
    invocation.times.lap(Phase::transfer);
  }
  return reply.kind;
}

// A call in the shared worker may be lost and made again, and must not speak twice. And no lane
// is held up for a client that does not read.
void WorkerClient::take_output(std::string_view line) {
  if (held_->holds_foreign_state) {
    return;
  }
  if (kind_.is_shared || !withheld_output_.empty() || invocation_->output_would_wait()) {
    withheld_output_.emplace_back(line);
  } else {
    invocation_->show_output(line);
  }
}

void WorkerClient::show_withheld_output() {
  for (const std::string& line : std::exchange(withheld_output_, {})) {
    invocation_->show_output(line);
  }
}

}  // namespace plcuda::channel
