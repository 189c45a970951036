#pragma once

#include "plcuda/cpu/abi.h"

namespace plcuda::device {

class BlockSupply;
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
  size_t lane;

  // While it runs.
  BlockSupply* supply = nullptr;
  Reinforcements* reinforcements = nullptr;
};

}  // namespace plcuda::device
