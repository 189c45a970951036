#pragma once

#include <atomic>

#include "plcuda/cpu/abi.h"

namespace plcuda::device {

class Reinforcements;

// One launch, as the cores share it out.
struct Grid {
  uint64_t block_count() const { return uint64_t{size.x} * size.y * size.z; }
  unsigned threads_in_block() const { return block.x * block.y * block.z; }

  cpu::Kernel kernel;
  const void* closure;
  dim3 size;
  dim3 block;
  size_t dynamic_shared_bytes;

  // Blocks are taken in order, so one that waits for an earlier block cannot hold it up.
  uint64_t blocks_at_a_time = 1;
  std::atomic<uint64_t> next_block = 0;
  Reinforcements* reinforcements = nullptr;
};

}  // namespace plcuda::device
