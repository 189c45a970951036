#include "device/work_queue.hpp"

#include <mutex>
#include <vector>

#include "device/core.hpp"
#include "device/faults.hpp"

namespace plcuda::device::work_queue {
namespace {

using Work = std::function<void()>;

std::mutex device_mutex;  // Host threads take turns.

// What the running grid has asked for.
std::mutex requests_mutex;
std::vector<Work> requested;
std::vector<Work> requested_for_the_tail;

void stack_in_order(std::vector<Work>& requests, std::vector<Work>& stack) {
  std::move(requests.rbegin(), requests.rend(), std::back_inserter(stack));
  requests.clear();
}

// Depth first, because a grid is not complete until its children are.
void run_with_descendants(Work work) {
  std::vector<Work> waiting;
  for (;; waiting.pop_back()) {
    work();
    stack_in_order(requested_for_the_tail, waiting);
    stack_in_order(requested, waiting);
    if (waiting.empty()) {
      return;
    }
    work = std::move(waiting.back());
  }
}

}  // namespace

void submit(cudaStream_t stream, Work work) {
  if (Core::current() != nullptr) {
    const std::lock_guard lock(requests_mutex);
    (stream == cudaStreamTailLaunch ? requested_for_the_tail : requested)
        .push_back(std::move(work));
    return;
  }
  const std::lock_guard lock(device_mutex);
  try {
    run_with_descendants(std::move(work));
  } catch (const Error& error) {
    faults::fail(error);
  }
}

}  // namespace plcuda::device::work_queue
