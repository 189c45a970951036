// What backends and workers say to the keeper, which owns the images of stores. Each request is one
// packet and gets one back. All that a connection holds is let go when it closes.
#pragma once

#include <chrono>
#include <optional>

#include "channel/device.hpp"
#include "channel/protocol.hpp"

namespace plcuda::channel::keeper {

// The keeper's listening socket, which its supervisor hands it.
inline constexpr int listener_fd = 3;

struct StoreId {
  uint32_t database;
  uint32_t table;

  auto operator<=>(const StoreId&) const = default;
};

struct ImageKey {
  StoreId store;
  DeviceId device;
  uint64_t version;  // Of the rows.
  uint64_t layout;   // A hash of the columns.

  bool operator==(const ImageKey&) const = default;
};

// The bytes of GstoreIpcHandle.
struct ImageHandle {
  uint32_t length_header;
  int16_t device;
  uint8_t format;
  uint8_t padding;
  uint64_t bytes;
  char ipc_handle[64];
};

// A store in the argument buffer. It starts as GstoreIpcMapping does, which the worker completes.
struct StoreArgument {
  ImageHandle handle;
  void* address;
  ImageKey key;
};

// A backend fills an image through two of these in shared memory, one while the keeper empties the
// other. No two pieces of one image overlap.
struct Batch {
  struct Piece {
    uint64_t target;
    uint64_t source;  // In `data`, or in the base image.
    uint64_t size : 63;
    uint64_t from_base : 1;
  };

  static constexpr size_t count = 2;
  static constexpr size_t most_pieces = 32768;
  static constexpr size_t most_bytes = size_t{4} << 20;

  uint32_t piece_count;
  uint32_t data_bytes;
  Piece pieces[most_pieces];
  alignas(64) std::byte data[most_bytes];
};

// A worker keeps images mapped between calls. It marks their use in memory that it shares with the
// keeper, so a warm call sends nothing. Only an idle lease can be revoked; the worker then unmaps.
struct Lease {
  enum class State : uint32_t { vacant, idle, in_use, revoked };

  static constexpr size_t count = 128;  // More than a call has arguments.

  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }

  std::atomic<State> state;
  std::atomic<std::chrono::steady_clock::time_point> last_use;
};

struct Request {
  enum class Kind : uint8_t {
    // From a backend.
    pin,           // Keeps an image from being evicted.
    begin,         // Sets an image aside to be filled. Brings the batches; gets the base's plan.
    fill,          // Applies batch `index`.
    publish,       // Brings the plan. The image stays pinned.
    list,          // Gets a file of the database's StoreRecords, then its ImageRecords.
    evict,         // A store's images that are not in use.
    forget,        // A store that no longer exists.
    set_resident,  // For all of a store's images.
    // From a worker.
    enrol,   // Brings the leases; gets the event that announces a revocation.
    attach,  // Starts lease `index`; gets the image's memory.
  };

  Kind kind;
  ImageKey key{};
  uint32_t index = 0;

  // For `begin`.
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::optional<uint64_t> limit = std::nullopt;  // Empty for the device's default.
  bool resident = false;
  bool outdated = false;  // A later version has been committed.
  bool exported = false;  // A copy for this connection alone, which has an IPC handle.
  bool may_wait = true;   // For calls that are using the memory.
  char table_name[160] = {};
  char witness[160] = {};  // A path. When that is gone, so is the store.
};

struct Response {
  enum class Kind : uint8_t { failure, done, missing, busy, begun };

  Kind kind = Kind::done;
  uint64_t count = 0;  // Of images evicted, stores listed or bytes to map.
  ImageHandle handle{};
  Failure failure{};
};

struct StoreRecord {
  uint32_t table;
  bool resident;
  uint64_t loads;
  uint64_t evictions;
};

struct ImageRecord {
  uint32_t table;
  DeviceId device;
  uint64_t rows;
  uint64_t bytes;
  uint32_t references;
  bool exported;
  std::chrono::microseconds idle_time;
};

}  // namespace plcuda::channel::keeper
