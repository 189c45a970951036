#include "worker/queries/scratch.hpp"

#include <vector>

#include "worker/gpu_memory.hpp"
#include "worker/per_lane.hpp"

namespace plcuda::worker::queries::scratch {
namespace {

struct State {
  std::vector<void*> blocks;
  ByteBuffer reply;
};

PerLane<State> lane;

}  // namespace

void* allocate_on_device(size_t size) {
  return lane->blocks.emplace_back(gpu_memory::allocate_on_device(size));
}

ByteBuffer& reply() { return lane->reply; }

void end_call() {
  for (; !lane->blocks.empty(); lane->blocks.pop_back()) {
    gpu_memory::give_back(lane->blocks.back());
  }
  if (lane->reply.size() != 0) {
    lane->reply = {};
  }
}

}  // namespace plcuda::worker::queries::scratch
