// What a caller and a lane of a worker exchange. Both map one memory file:
//
//   | ControlBlock | ... | argument buffer | ... | result buffer |
//
// The file is sparse, and sealed at its full size so that no mapping can lose its pages.
// A function can overwrite any of it by mistake, so the backend checks what it reads.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "plcuda/abi.h"

namespace plcuda::channel {

// A private worker's descriptors. Its stdout is the pipe back: text is output, and a zero byte a
// wake-up.
inline constexpr int doorbell_fd = 3;
inline constexpr int memory_fd = 4;

// A shared worker gets those three for each lane, in a packet on this socket.
inline constexpr int new_lanes_fd = 3;

// As many as a GPU has queues of work.
inline constexpr size_t most_lanes = 32;

inline constexpr size_t max_value_size = (size_t{1} << 30) - 1;  // PostgreSQL's MaxAllocSize
inline constexpr size_t max_rows_size = size_t{512} << 30;
inline constexpr size_t argument_buffer_offset = size_t{1} << 30;
inline constexpr size_t result_buffer_offset = size_t{128} << 30;
inline constexpr size_t memory_file_size = size_t{1} << 40;

// What the worker has to do to make each call of a module look like its first.
struct ModuleTraits {
  bool uses_gpu = false;
  bool needs_full_waits = false;    // It has device output, or work that one stream does not show.
  bool has_statics = false;         // Load it afresh for every call.
  bool uses_library_state = false;  // Reset random seeds and the standard streams.
  bool has_managed_variables = false;  // These cannot be served from pinned memory.
  bool needs_own_process = false;      // It changes something that cannot be undone.
  bool is_persistent = false;          // Its statics and allocations stay.
  bool links_own_library = false;      // A shared one, which may keep what the module allocates.
  bool answers_queries = false;        // It has no code, and stands for the worker's own.
  bool heeds_interrupts = false;       // Asked to stop, it may do so.

  // For the shared worker.
  bool must_run_alone = false;      // Not all that it does can be told from other calls' doing.
  bool has_unseen_streams = false;  // Only a wait for the whole device covers its work.

  // For the CPU device.
  bool checks_accesses = false;  // It needs to know where each allocation and argument ends.
  bool uses_thrust = false;

  bool operator==(const ModuleTraits&) const = default;
};

// What tells whose a persistent module's state is.
struct FunctionVersion {
  bool operator==(const FunctionVersion&) const = default;

  uint32_t oid = 0;
  uint64_t version = 0;
};

using ModuleKey = std::array<char, Sha256::hex_length>;

enum class ManagedMemory : uint8_t { never, requested, always };

struct Argument {
  // A store is a keeper::StoreArgument by reference, and then any ColumnTypes or a query. An empty
  // one has no image, and is a NULL to classic code.
  enum class Kind : uint8_t { null, by_value, by_reference, store, empty_store };

  bool is_in_buffer() const { return kind >= Kind::by_reference; }

  uint64_t word;  // The value, or its offset in the argument buffer.
  uint32_t size;  // Of a value by reference.
  Kind kind;
};

struct ResultLayout {
  // For `rows`, see channel/rows.hpp.
  enum class Kind : uint8_t { by_value, fixed_length, variable_length, rows };

  Kind kind;
  uint32_t length;  // For fixed_length.
};

struct Request {
  // `find` and `load` get the number of a module. `load` brings its image as the one argument.
  enum class Kind : uint8_t { find, load, call };

  std::span<const Argument> given_arguments() const { return {arguments, argument_count}; }

  Kind kind;
  ManagedMemory managed_memory;
  uint8_t argument_count;
  ResultLayout result;
  uint64_t module;
  uint64_t device_memory_limit;  // 0 for none.
  uint64_t argument_bytes;
  Argument arguments[abi::max_arguments];

  // For `find` and `load`.
  ModuleKey key;
  FunctionVersion function;
  uint32_t tenancy;  // Changes when the lane passes to another connection.
};

struct Reply {
  enum class Kind : uint8_t {
    null,
    value,
    // With these the function has not run.
    image_missing,
    module_missing,
    needs_new_worker,
    // In the shared worker, it has failed in a way that another call may have caused.
    doubtful,
    failure,
  };

  Kind kind = Kind::null;
  bool retiring = false;          // The worker must not be used again.
  bool heeds_interrupts = false;  // Of a module that was found or loaded.
  uint64_t word = 0;              // The value, or its size in the result buffer.
};

// Both sides check a result: the worker its length, and the backend its contents.
inline Error invalid_result(std::string_view what) {
  return {sqlstate::external_routine_invocation_exception, "PL/CUDA function returned {}", what};
}

// An Error of fixed size.
struct Failure {
  void store(const Error& error);
  Error load() const;

  SqlState state;
  char message[2048];
  char detail[1024];
  char hint[512];
};

struct Progress {
  int64_t done;
  int64_t total;
};

// Who may touch the buffers between calls. The backend claims them for a call, and the worker to
// give memory back.
enum class Owner : uint32_t { nobody, backend, worker };

// Each group has cache lines of its own, so that a call moves as few as possible between cores.
struct ControlBlock {
  alignas(64) std::atomic<Owner> owner;
  std::atomic<uint32_t> times_trimmed;  // Tells the backend that pages it allocated are gone.

  alignas(64) std::atomic<uint32_t> backend_sleeps;
  std::atomic<uint32_t> worker_sleeps;

  alignas(64) std::atomic<uint64_t> request_number;
  Request request;

  alignas(64) std::atomic<uint64_t> accepted_number;

  alignas(64) std::atomic<uint64_t> reply_number;
  Reply reply;

  // Each number is that of the request which it is about, so that nothing needs resetting.
  alignas(64) std::atomic<uint64_t> interrupted_number;
  alignas(64) std::atomic<uint64_t> progress_number;
  std::atomic<int64_t> progress_done;
  std::atomic<int64_t> progress_total;

  // For the dispatcher.
  alignas(64) std::atomic<uint64_t> device_bytes;
  std::atomic<bool> holds_state;  // Of a persistent function.
  std::atomic<bool> is_personal;  // It has something that cannot be removed for a new tenant.

  // `failure` explains a failure reply, or the worker's death if this is set.
  alignas(64) std::atomic<uint32_t> has_last_words;
  Failure failure;
};

static_assert(std::atomic<uint64_t>::is_always_lock_free);

}  // namespace plcuda::channel
