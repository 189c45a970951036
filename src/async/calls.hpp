// This connection's asynchronous calls.
#pragma once

#include <functional>
#include <memory>

#include "channel/agent_protocol.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace plcuda::async {

using channel::agent::Slot;

struct Outcome {
  bool has_value;
  uint64_t word;
  Bytes bytes;  // Empty for a value that is passed as a word.
};

// Turns a call's outcome into what plcuda.result or plcuda.result_rows returns.
class Delivery {
 public:
  virtual ~Delivery() = default;

  // Throws if that asks for something else than the function gives.
  virtual void check(const Outcome& outcome, FunctionCallInfo fcinfo) const = 0;
  virtual Datum deliver(const Outcome& outcome, FunctionCallInfo fcinfo) const = 0;
};

struct Description {
  std::string function;
  std::string server;  // Empty for this one.
  std::shared_ptr<const Delivery> delivery;
  Oid role = GetUserId();
};

struct Call : Description {
  const Slot& slot() const;

  int64 id;
  uint32_t index;  // Of its slot.
  TimestampTz submitted_at;
};

// Each returns the new call's ID.
int64 start_local(Description description, channel::Invocation& invocation, int pins);
int64 start_remote(Description description, Bytes input);
int64 add_without_value(Description description);  // One that is done at once.

// Those that the current user may see, in order of submission.
std::vector<const Call*> visible_calls();

// Throws unless it is one of those.
const Call& find(int64 id);

// Returns when the condition holds. It is asked again whenever a call may have finished.
void wait_until(const std::function<bool()>& condition);

// So that a direct call finds the private worker as the earlier ones leave it. False if there were
// none.
bool wait_for_ordered_calls();

// The number of local ones that are yet to finish on the device.
size_t unfinished_on(channel::DeviceId device);

// Returns once it has finished.
void cancel(const Call& call);

// Cancels and forgets every role's.
void discard_all();

// Discards the calls too.
void end_agent();

// Of a finished call, which is forgotten unless the delivery refuses to be asked so.
Datum collect(const Call& call, FunctionCallInfo fcinfo);

}  // namespace plcuda::async
