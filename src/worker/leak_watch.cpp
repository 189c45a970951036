#include "worker/leak_watch.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>

#include "worker/per_lane.hpp"

namespace plcuda::worker {
namespace {

constexpr size_t most_leaked_bytes = size_t{256} << 20;

// Room for every module and for the driver's devices, and well short of the usual limit of 1,024.
constexpr int most_descriptors = 400;
constexpr int most_descriptors_with_lanes = 700;

size_t memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  return limit.rlim_cur;
}

}  // namespace

LeakWatch::LeakWatch() : statm_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)) {}

void LeakWatch::accept_present_use() {
  normal_ = measure();
  if (before_excuse_) {
    before_excuse_ = normal_;
  }
}

void LeakWatch::excuse_growth(bool excused) {
  if (excused && !before_excuse_) {
    leaked_before_excuse_ = leaked_memory(0);
    before_excuse_ = measure();
  } else if (!excused && before_excuse_) {
    const Use now = measure();
    for (const auto part : {&Use::resident_bytes, &Use::mapped_bytes}) {
      const size_t raised = normal_.*part + now.*part;
      normal_.*part = raised - std::min(raised, *before_excuse_.*part);
    }
    before_excuse_.reset();
  }
}

LeakWatch::Use LeakWatch::measure() const {
  char text[128] = {};
  size_t resident = 0;
  size_t shared = 0;
  size_t data = 0;
  if (pread(statm_.get(), text, sizeof text - 1, 0) <= 0 ||
      std::sscanf(text, "%*u %zu %zu %*u %*u %zu", &resident, &shared, &data) != 3) {
    return {};
  }
  const auto page = static_cast<size_t>(getpagesize());
  return {.resident_bytes = (resident - shared) * page, .mapped_bytes = data * page};
}

bool LeakWatch::over_threshold(size_t allowance) const {
  const Use now = measure();
  const size_t headroom = memory_limit() - std::min(memory_limit(), normal_.mapped_bytes);
  return now.resident_bytes > normal_.resident_bytes + allowance + most_leaked_bytes ||
         now.mapped_bytes > normal_.mapped_bytes + allowance + headroom / 4;
}

bool LeakWatch::leaked_too_much(size_t allowance) const {
  const UniqueFd lowest_free(fcntl(statm_.get(), F_DUPFD_CLOEXEC, 0));
  if (!lowest_free ||
      lowest_free.get() > (lanes::are_shared ? most_descriptors_with_lanes : most_descriptors)) {
    return true;
  }
  return before_excuse_ ? leaked_before_excuse_ : leaked_memory(allowance);
}

bool LeakWatch::leaked_memory(size_t allowance) const {
  if (!over_threshold(allowance)) {
    return false;
  }
  malloc_trim(0);
  return over_threshold(allowance);
}

}  // namespace plcuda::worker
