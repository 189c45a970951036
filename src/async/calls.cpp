#include "async/calls.hpp"

#include <numeric>

#include "async/agent_process.hpp"
#include "base/bulk_copy.hpp"
#include "base/memory_file.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "supervisor/dispatcher_connection.hpp"

extern "C" {
#include <utils/acl.h>
#include <utils/timestamp.h>
}

namespace plcuda::async {
namespace {

using namespace channel::agent;
using channel::SharedBuffer;

struct Table {
  Table() { std::iota(unused.rbegin(), unused.rend(), 0); }

  pg::DescriptorQuota descriptor{1};
  UniqueFd file = create_memory_file("plcuda-calls", file_size);
  SharedBuffer mapping{file.get(), 0};
  Slot* slots = reinterpret_cast<Slot*>(mapping.map(most_calls * sizeof(Slot)));
  std::vector<uint32_t> unused = std::vector<uint32_t>(most_calls);
  std::map<int64, Call> calls;
  int64 last_id = 0;
  bool may_have_ordered_calls = false;
  std::optional<AgentProcess> agent;
};

// Never destroyed: the end of the process ends the agent.
Table* table = nullptr;

// The results of those that it finished are safe in the file.
void fail_calls_of_dead_agent() {
  const std::optional<ExitStatus> status =
      table != nullptr && table->agent ? table->agent->exit_status() : std::nullopt;
  if (!status) {
    return;
  }
  table->agent.reset();
  for (const auto& [id, call] : table->calls) {
    if (Slot& slot = table->slots[call.index]; !slot.is_finished()) {
      slot.failure.store(
          Error(sqlstate::system_error, "the PL/CUDA agent ended before the call did")
              .detail("It {}.", status->describe()));
      slot.finished_at = channel::Clock::now();
      slot.state = Slot::State::failed;
    }
  }
}

AgentProcess& agent() {
  fail_calls_of_dead_agent();
  return table->agent ? *table->agent : table->agent.emplace(table->file.get());
}

void free_contents(uint32_t index) {
  free_pages(table->file.get(), input_offset(index), channel::memory_file_size);
}

template <class Start>
int64 add(Description description, Start start) {
  if (table == nullptr) {
    table = new Table;
  }
  if (table->unused.empty()) {
    throw Error(sqlstate::program_limit_exceeded, "too many asynchronous calls")
        .detail("A connection can have {}, finished or not.", most_calls)
        .hint("plcuda.result forgets a call.");
  }
  const uint32_t index = table->unused.back();
  table->mapping.allocate((index + 1) * sizeof(Slot));
  try {
    start(*new (&table->slots[index]) Slot, index);
  } catch (...) {
    free_contents(index);
    throw;
  }
  table->unused.pop_back();
  const int64 id = ++table->last_id;
  table->calls.emplace(id, Call{std::move(description), id, index, GetCurrentTimestamp()});
  return id;
}

bool is_visible(const Call& call) {
  return pg::call([&] { return has_privs_of_role(GetUserId(), call.role); });
}

void show_output(const Call& call) {
  SharedBuffer output(table->file.get(), output_offset(call.index));
  const size_t size = call.slot().output_bytes;
  for (channel::FieldReader lines({output.map(size), size}); !lines.at_end();) {
    pg::show_output(lines.take());
  }
}

// Takes a call out of the table at once, since its delivery can run SQL, and frees its slot last.
class Collected {
 public:
  explicit Collected(int64 id) : call_(std::move(table->calls.extract(id).mapped())) {}
  Collected(const Collected&) = delete;
  Collected& operator=(const Collected&) = delete;

  ~Collected() {
    if (const Slot& slot = call_.slot();
        slot.input_bytes + slot.output_bytes + slot.result_bytes != 0) {
      free_contents(call_.index);
    }
    table->unused.push_back(call_.index);
  }

  const Call& call() const { return call_; }

 private:
  Call call_;
};

}  // namespace

const Slot& Call::slot() const { return table->slots[index]; }

int64 start_local(Description description, channel::Invocation& invocation, int pins) {
  const channel::CallOptions& options = invocation.options();
  const int64 id = add(std::move(description), [&](Slot& slot, uint32_t index) {
    slot.options = options;
    slot.is_ordered = !options.worker.is_shared;
    invocation.module_id().copy(slot.module_id.data(), slot.module_id.size() - 1);
    AgentProcess& to_agent = agent();
    const channel::ModuleImage* const image =
        to_agent.holds_module(invocation) ? nullptr : &invocation.build_module();
    invocation.times.lap(channel::Phase::compile);

    SharedBuffer input(table->file.get(), input_offset(index));
    channel::ArgumentWriter writer(slot.request, input, pg::latch_waiter());
    invocation.write_arguments(writer);
    slot.input_bytes = slot.request.argument_bytes;
    supervisor::keep_dispatcher_running();  // The agent cannot start one.
    invocation.times.lap(channel::Phase::transfer);
    slot.times = invocation.times;
    to_agent.start(index, invocation, image, pins);
  });
  if (!options.worker.is_shared) {
    table->may_have_ordered_calls = true;
  }
  return id;
}

int64 start_remote(Description description, Bytes input) {
  return add(std::move(description), [&](Slot& slot, uint32_t index) {
    slot.is_remote = true;
    slot.input_bytes = input.size();
    bulk_copy(SharedBuffer(table->file.get(), input_offset(index)).allocate(input.size()), input,
              pg::latch_waiter());
    agent().send({.kind = Message::Kind::start, .slot = index});
  });
}

int64 add_without_value(Description description) {
  return add(std::move(description), [](Slot& slot, uint32_t /*index*/) {
    slot.finished_at = channel::Clock::now();
    slot.state = Slot::State::done;
  });
}

std::vector<const Call*> visible_calls() {
  std::vector<const Call*> found;
  fail_calls_of_dead_agent();
  if (table != nullptr) {
    for (const auto& [id, call] : table->calls) {
      if (is_visible(call)) {
        found.push_back(&call);
      }
    }
  }
  return found;
}

const Call& find(int64 id) {
  if (table == nullptr || !table->calls.contains(id)) {
    throw Error(sqlstate::undefined_object, "asynchronous call {} does not exist", id)
        .hint("A call belongs to its connection, and plcuda.result forgets it.");
  }
  const Call& call = table->calls.at(id);
  if (!is_visible(call)) {
    throw Error(sqlstate::insufficient_privilege, "asynchronous call {} belongs to another role",
                id);
  }
  if (!call.slot().is_finished()) {
    fail_calls_of_dead_agent();
  }
  return call;
}

void wait_until(const std::function<bool()>& condition) {
  while (!condition()) {
    if (table->agent) {
      table->agent->wait();
    }
    if (!condition()) {
      fail_calls_of_dead_agent();
    }
  }
}

bool wait_for_ordered_calls() {
  if (table == nullptr || !table->may_have_ordered_calls) {
    return false;
  }
  wait_until([] {
    return std::none_of(table->calls.begin(), table->calls.end(), [](const auto& entry) {
      return entry.second.slot().is_ordered && !entry.second.slot().is_finished();
    });
  });
  table->may_have_ordered_calls = false;
  return true;
}

size_t unfinished_on(channel::DeviceId device) {
  return table == nullptr
             ? 0
             : std::count_if(table->calls.begin(), table->calls.end(), [device](const auto& entry) {
                 const Slot& slot = entry.second.slot();
                 return !slot.is_remote && !slot.is_finished() &&
                        slot.options.worker.device == device;
               });
}

void cancel(const Call& call) {
  if (!call.slot().is_finished()) {
    table->agent->send({.kind = Message::Kind::cancel, .slot = call.index});
    wait_until([&] { return call.slot().is_finished(); });
  }
}

// The last first, so that none of those that are queued starts.
void discard_all() {
  while (table != nullptr && !table->calls.empty()) {
    const Call& last = table->calls.rbegin()->second;
    cancel(last);
    const Collected forgotten(last.id);
  }
}

void end_agent() {
  discard_all();
  if (table != nullptr) {
    table->agent.reset();
  }
}

Datum collect(const Call& call, FunctionCallInfo fcinfo) {
  const Slot& slot = call.slot();
  const bool has_failed = slot.state != Slot::State::done;
  SharedBuffer result(table->file.get(), result_offset(call.index));
  const size_t size = has_failed ? 0 : slot.result_bytes;
  const Outcome outcome{slot.has_value, slot.word, {result.map(size), size}};
  if (!has_failed) {
    call.delivery->check(outcome, fcinfo);
  }
  const Collected collected(call.id);
  show_output(collected.call());
  if (has_failed) {
    throw slot.failure.load();
  }
  return collected.call().delivery->deliver(outcome, fcinfo);
}

}  // namespace plcuda::async
