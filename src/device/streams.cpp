// Streams and events. Work is done as it is asked for, so neither ever has any outstanding.
#include "device/streams.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "device/range.hpp"
#include "device/status.hpp"

using namespace plcuda::device;

namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  bool keeps_time;
  std::optional<Clock::time_point> recorded_at;
};

std::mutex mutex;
std::map<cudaStream_t, unsigned> open_streams;  // With their flags.
std::map<cudaEvent_t, Event> events;

// Never used twice, so that a stale handle is always refused.
template <class Handle>
Handle new_handle() {
  static uintptr_t last = 0x1000;
  return reinterpret_cast<Handle>(++last);
}

cudaError_t require_handle(bool exists) { return require(exists, cudaErrorInvalidResourceHandle); }

}  // namespace

cudaError_t streams::check(cudaStream_t stream) {
  if (number_of(stream) <= number_of(cudaStreamFireAndForget)) {
    return cudaSuccess;
  }
  const std::lock_guard lock(mutex);
  return require_handle(open_streams.contains(stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (stream == nullptr || flags > cudaStreamNonBlocking) {
    return noted(cudaErrorInvalidValue);
  }
  const std::lock_guard lock(mutex);
  open_streams[*stream = new_handle<cudaStream_t>()] = flags;
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* const priority : {least, greatest}) {
    if (priority != nullptr) {
      *priority = 0;
    }
  }
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(mutex);
  return require_handle(open_streams.erase(stream) != 0);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  if (const cudaError_t status = streams::check(stream)) {
    return status;
  }
  const std::lock_guard lock(mutex);
  const auto found = open_streams.find(stream);
  return answer(flags, found != open_streams.end() ? found->second : cudaStreamDefault);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return streams::check(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return streams::check(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const cudaError_t status = streams::check(stream);
  return status != cudaSuccess ? status : cudaEventQuery(event);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  const cudaError_t status = function != nullptr ? streams::check(stream) : require(false);
  if (status == cudaSuccess && function != nullptr) {
    function(data);
  }
  return status;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned /*flags*/) {
  const cudaError_t status = callback != nullptr ? streams::check(stream) : require(false);
  if (status == cudaSuccess && callback != nullptr) {
    callback(stream, status, data);
  }
  return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  if (event == nullptr) {
    return noted(cudaErrorInvalidValue);
  }
  const std::lock_guard lock(mutex);
  events[*event = new_handle<cudaEvent_t>()].keeps_time = (flags & cudaEventDisableTiming) == 0;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const std::lock_guard lock(mutex);
  return require_handle(events.erase(event) != 0);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (const cudaError_t status = streams::check(stream)) {
    return status;
  }
  const std::lock_guard lock(mutex);
  const auto found = events.find(event);
  if (found != events.end() && found->second.keeps_time) {
    found->second.recorded_at = Clock::now();
  }
  return require_handle(found != events.end());
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const std::lock_guard lock(mutex);
  return require_handle(events.contains(event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaEventQuery(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const std::lock_guard lock(mutex);
  const auto time_of = [](cudaEvent_t event) {
    const auto found = events.find(event);
    return found != events.end() ? found->second.recorded_at : std::nullopt;
  };
  const auto from = time_of(start);
  const auto to = time_of(end);
  return from && to
             ? answer(milliseconds, std::chrono::duration<float, std::milli>(*to - *from).count())
             : require_handle(false);
}
