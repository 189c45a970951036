#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

namespace plcuda::worker {

// Keeps freed blocks of one kind of CUDA memory for reuse, since the driver takes ten times as long
// to allocate one as to run a kernel. Not thread-safe.
class BlockPool {
 public:
  struct Source {
    void* (*allocate)(size_t size);  // Null if it cannot.
    void (*release)(void* block);
    void (*clear)(void* block, size_t size);
  };

  // It keeps at most `spare_limit` bytes from other allocators and processes.
  BlockPool(Source source, size_t spare_limit) : source_(source), spare_limit_(spare_limit) {}

  // While exact, it neither rounds sizes up nor keeps spares. Only between calls.
  void set_exact(bool exact) {
    if (exact && !exact_) {
      release_spares();
    }
    exact_ = exact;
  }

  void* allocate(size_t size);

  // False unless `block` is the start of a block in use.
  bool give_back(void* block);

  // Whether the address lies in any block, in use or spare.
  bool owns(const void* address) const { return find(address) != nullptr; }

  // The bytes from an address to the end of its block; 0 if that block has been freed.
  std::optional<size_t> extent(const void* address) const;

  // Frees all blocks and clears what the call could have written. True if it cleared anything.
  bool end_call();

  // Exempts the blocks in use from end_call(), until they are given back one by one or all
  // together.
  void keep_all(const void* keeper);
  void release_kept(const void* keeper);

  struct Holding {
    size_t blocks = 0;
    size_t bytes = 0;
  };
  Holding kept_by(const void* keeper) const;

  // Releases the spare blocks that have not been used since the previous sweep.
  void sweep();
  void release_spares();

  size_t total_bytes() const { return total_bytes_; }

 private:
  struct Block {
    size_t capacity = 0;
    size_t dirty_size = 0;  // The most that this call has asked of it.
    const void* keeper = nullptr;
    bool in_use = false;
    bool recently_used = false;
  };

  const std::pair<std::byte* const, Block>* find(const void* address) const;
  std::byte* take_spare(size_t capacity);
  std::byte* grow(size_t capacity);
  void release_spares(bool even_recent);

  Source source_;
  size_t spare_limit_;
  bool exact_ = false;
  std::map<std::byte*, Block, std::less<>> blocks_;
  std::multimap<size_t, std::byte*> spares_;
  std::vector<std::byte*> dirty_;
  size_t total_bytes_ = 0;
  size_t spare_bytes_ = 0;
};

}  // namespace plcuda::worker
