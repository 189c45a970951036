#include "worker/handles.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace plcuda::worker::handles {
namespace {

using Handle = std::pair<const Destroyer*, void*>;

std::mutex mutex;
std::map<Handle, uint64_t> creation_order;
uint64_t created = 0;

}  // namespace

void remember(const Destroyer& destroyer, void* handle) {
  const std::lock_guard lock(mutex);
  creation_order[{&destroyer, handle}] = ++created;
}

bool forget(const Destroyer& destroyer, void* handle) {
  const std::lock_guard lock(mutex);
  return creation_order.erase({&destroyer, handle}) != 0;
}

void destroy_all() {
  std::vector<std::pair<Handle, uint64_t>> leaked;
  {
    const std::lock_guard lock(mutex);
    leaked.assign(creation_order.begin(), creation_order.end());
    creation_order.clear();
  }
  std::sort(leaked.begin(), leaked.end(),
            [](const auto& a, const auto& b) { return a.second > b.second; });
  for (const auto& [handle, order] : leaked) {
    (*handle.first)(handle.second);
  }
}

}  // namespace plcuda::worker::handles
