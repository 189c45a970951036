// What a backend and its agent exchange. The agent makes the backend's asynchronous calls. Both
// have one sparse memory file:
//
//   | a Slot for each call | ... | input, output and result of call 0 | ... | of call 1 | ...
//
// The backend fills a slot and its input, and sends a Message. When the call has finished, the
// agent sends back a packet of no meaning.
#pragma once

#include "channel/invocation.hpp"

namespace plcuda::channel::agent {

inline constexpr int socket_fd = 3;
inline constexpr int file_fd = 4;

// In the dispatcher's directory. An agent shares the lock that has its database's OID.
inline constexpr const char* register_file = "agents";

inline constexpr size_t most_calls = 1024;

// A local call's input is its argument buffer, and its result the worker's. For a remote one, see
// channel/remote_call.hpp. Output is a field for each line.
constexpr size_t input_offset(size_t slot) { return (slot + 1) * memory_file_size; }
constexpr size_t output_offset(size_t slot) { return input_offset(slot) + result_buffer_offset; }
constexpr size_t result_offset(size_t slot) { return output_offset(slot) + (size_t{1} << 30); }
inline constexpr size_t file_size = input_offset(most_calls);

struct Slot {
  enum class State : uint32_t { queued, running, done, failed, cancelled };

  bool is_finished() const { return state >= State::done; }

  std::atomic<State> state = State::queued;
  bool is_remote = false;
  uint64_t input_bytes = 0;

  // For a local call.
  bool is_ordered = false;  // It runs in the private worker, after the earlier ones that do.
  std::array<char, Sha256::hex_length + 1> module_id{};
  CallOptions options{};
  Request request{};
  CallTimes times;

  // Once it has finished.
  Clock::time_point finished_at;
  bool has_value = false;
  uint64_t word = 0;  // A value that is passed as one.
  uint64_t result_bytes = 0;
  uint64_t output_bytes = 0;
  Failure failure{};
};

// `start` brings a file with the encoded module, unless the agent has it, and then any connection
// to the keeper, which holds the call's images until the agent closes it.
struct Message {
  enum class Kind : uint8_t { start, cancel };

  Kind kind;
  uint32_t slot;
  bool brings_module = false;
  bool forgets_modules = false;  // All the earlier ones.
};

}  // namespace plcuda::channel::agent
