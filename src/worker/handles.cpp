#include "worker/handles.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "worker/per_lane.hpp"

namespace plcuda::worker::handles {
namespace {

using Handle = std::pair<const Destroyer*, void*>;

struct State {
  std::mutex mutex;
  std::map<Handle, uint64_t> creation_order;
  std::map<Handle, std::pair<uint64_t, const void*>> kept;  // With their order and their keeper.
  uint64_t created = 0;
};

PerLane<State> lane;

}  // namespace

void remember(const Destroyer& destroyer, void* handle) {
  const std::lock_guard lock(lane->mutex);
  lane->creation_order[{&destroyer, handle}] = ++lane->created;
}

bool forget(const Destroyer& destroyer, void* handle) {
  const std::lock_guard lock(lane->mutex);
  return lane->creation_order.erase({&destroyer, handle}) +
             lane->kept.erase({&destroyer, handle}) !=
         0;
}

void keep_all(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  for (const auto& [handle, order] : std::exchange(lane->creation_order, {})) {
    lane->kept[handle] = {order, keeper};
  }
}

void release(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  std::erase_if(lane->kept, [keeper](const auto& entry) {
    const auto [order, its_keeper] = entry.second;
    return its_keeper == keeper && lane->creation_order.emplace(entry.first, order).second;
  });
}

bool keeps_too_many(const void* keeper) {
  constexpr ptrdiff_t most = 100;  // One of a library's can hold many megabytes.
  const std::lock_guard lock(lane->mutex);
  return std::count_if(lane->kept.begin(), lane->kept.end(), [keeper](const auto& entry) {
           return entry.second.second == keeper;
         }) > most;
}

void destroy_all() {
  std::vector<std::pair<Handle, uint64_t>> leaked;
  {
    const std::lock_guard lock(lane->mutex);
    leaked.assign(lane->creation_order.begin(), lane->creation_order.end());
    lane->creation_order.clear();
  }
  std::sort(leaked.begin(), leaked.end(),
            [](const auto& a, const auto& b) { return a.second > b.second; });
  for (const auto& [handle, order] : leaked) {
    (*handle.first)(handle.second);
  }
}

}  // namespace plcuda::worker::handles
