#include "worker/gpu_transfers.hpp"

#include "worker/gpu.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::gpu {
namespace {

// Such a failure is a kernel's fault as a rule, and has ruined the context.
void check(cuda::Status status) {
  if (status != cuda::success) {
    running_call::retire_worker();
    throw error("PL/CUDA function failed on the GPU", status);
  }
}

void check_queued(cuda::Status status) {
  check(status);
  note_queued_work();
  if (uses_other_streams()) {
    check(synchronize_stream(nullptr));
  }
}

}  // namespace

void* allocate_zeros(size_t size) {
  void* const block = gpu_memory::allocate_on_device(size);
  clear(block, size);
  return block;
}

void clear(void* target, size_t size) {
  check_queued(cuda::memset_async(target, 0, size, nullptr));
}

void upload(void* target, const void* source, size_t size) {
  check_queued(cuda::memcpy_async(target, source, size, cuda::copy_host_to_device, nullptr));
}

void join_streams() {
  if (uses_other_streams()) {
    check(synchronize());
  }
}

void download(void* target, const void* source, size_t size) {
  join_streams();
  check(copy_to_host(target, source, size));
}

}  // namespace plcuda::worker::gpu
