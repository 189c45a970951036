#include "worker/device_budget.hpp"

#include <mutex>
#include <unordered_map>

#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::device_budget {
namespace {

struct Budget {
  void show() const { running_call::backend().show_device_bytes(pooled + unpooled); }

  std::mutex mutex;
  uint64_t limit = 0;
  uint64_t taken = 0;
  uint64_t unpooled = 0;
  uint64_t pooled = 0;
  std::unordered_map<const void*, std::pair<size_t, Source>> charges;
};

PerLane<Budget> budget;

}  // namespace

void begin_call(uint64_t limit) { budget->limit = limit; }

bool allows(size_t size, const char* function) {
  const std::lock_guard lock(budget->mutex);
  if (budget->limit == 0 || size <= budget->limit - std::min(budget->limit, budget->taken)) {
    return true;
  }
  running_call::note_failed_allocation({function, size, true});
  return false;
}

void charge(const void* block, size_t size, Source source) {
  if (budget->limit != 0 || source == Source::runtime) {
    const std::lock_guard lock(budget->mutex);
    budget->charges[block] = {size, source};
    budget->taken += size;
    budget->unpooled += source == Source::runtime ? size : 0;
    budget->show();
  }
}

void refund(const void* block) {
  const std::lock_guard lock(budget->mutex);
  if (const auto charged = budget->charges.extract(block)) {
    const auto [size, source] = charged.mapped();
    budget->taken -= size;
    budget->unpooled -= source == Source::runtime ? size : 0;
    budget->show();
  }
}

void show_pooled(size_t bytes) {
  const std::lock_guard lock(budget->mutex);
  budget->pooled = bytes;
  budget->show();
}

void end_call() {
  const std::lock_guard lock(budget->mutex);
  if (!budget->charges.empty()) {
    budget->charges.clear();
    budget->taken = 0;
    budget->unpooled = 0;
    budget->show();
  }
}

}  // namespace plcuda::worker::device_budget
