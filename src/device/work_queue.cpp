#include "device/work_queue.hpp"

#include <mutex>
#include <vector>

#include "channel/protocol.hpp"
#include "device/core.hpp"
#include "device/faults.hpp"

namespace plcuda::device::work_queue {
namespace {

using Work = std::function<void()>;

// Each lane has its own, so that different calls' kernels overlap.
struct Queue {
  std::mutex turn_mutex;  // A call's host threads take turns.

  // What the running grid has asked for.
  std::mutex requests_mutex;
  std::vector<Work> requested;
  std::vector<Work> requested_for_the_tail;
};

std::array<Queue, channel::most_lanes + 1> queues;

void stack_in_order(std::vector<Work>& requests, std::vector<Work>& stack) {
  std::move(requests.rbegin(), requests.rend(), std::back_inserter(stack));
  requests.clear();
}

// Depth first, because a grid is not complete until its children are.
void run_with_descendants(Queue& queue, Work work) {
  std::vector<Work> waiting;
  for (;; waiting.pop_back()) {
    work();
    stack_in_order(queue.requested_for_the_tail, waiting);
    stack_in_order(queue.requested, waiting);
    if (waiting.empty()) {
      return;
    }
    work = std::move(waiting.back());
  }
}

}  // namespace

void submit(cudaStream_t stream, Work work) {
  Queue& queue = queues.at(worker().lane());
  if (Core::current() != nullptr) {
    const std::lock_guard lock(queue.requests_mutex);
    (stream == cudaStreamTailLaunch ? queue.requested_for_the_tail : queue.requested)
        .push_back(std::move(work));
    return;
  }
  const std::lock_guard lock(queue.turn_mutex);
  try {
    run_with_descendants(queue, std::move(work));
  } catch (const Error& error) {
    faults::fail(error);
  }
}

}  // namespace plcuda::device::work_queue
