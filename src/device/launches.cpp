// Launches, their limits, and what the runtime tells of a kernel.
#include "device/launches.hpp"

#include <exception>
#include <map>
#include <mutex>

#include "device/crew.hpp"
#include "device/faults.hpp"
#include "device/limits.hpp"
#include "device/status.hpp"
#include "device/streams.hpp"
#include "device/work_queue.hpp"

using namespace plcuda;
using namespace plcuda::device;

namespace {

thread_local cpu::PendingLaunch* hosts_pending_launch = nullptr;

// What cudaFuncSetAttribute has set. A kernel is known by its run_threads.
std::mutex allowances_mutex;
std::map<decltype(cpu::Kernel::run_threads), size_t> shared_allowances;

size_t most_dynamic_shared_bytes(const cpu::Kernel& kernel) {
  const std::lock_guard lock(allowances_mutex);
  const auto allowance = shared_allowances.find(kernel.run_threads);
  return allowance != shared_allowances.end()
             ? allowance->second
             : limits::shared_bytes - std::min(limits::shared_bytes, kernel.static_shared_bytes);
}

bool is_within(dim3 size, dim3 limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

bool block_fits(const cpu::Kernel& kernel, uint64_t threads, size_t shared_bytes) {
  return threads <= kernel.most_threads && kernel.static_shared_bytes <= limits::shared_bytes &&
         (shared_bytes == 0 || shared_bytes <= most_dynamic_shared_bytes(kernel));
}

// Asked for a description, a kernel's function reads none of its arguments.
cpu::Kernel describe(const void* function) {
  cpu::Kernel kernel{};
  cpu::PendingLaunch question;
  question.description = &kernel;
  cpu::PendingLaunch*& pending = *plcuda_cpu_pending_launch();
  question.outer = std::exchange(pending, &question);
  if (function != nullptr && plcuda_cpu_is_static(function)) {
    reinterpret_cast<void (*)()>(const_cast<void*>(function))();
  }
  pending = question.outer;
  return kernel;
}

template <class Use>
cudaError_t with_kernel(const void* function, Use use) {
  const cpu::Kernel kernel = describe(function);
  return kernel.run_threads != nullptr ? use(kernel) : noted(cudaErrorInvalidDeviceFunction);
}

}  // namespace

void launches::begin_call() {
  hosts_pending_launch = nullptr;  // EEXIT can jump out of a launch's arguments.
}

void launches::forget_attributes() { shared_allowances.clear(); }

cpu::PendingLaunch** plcuda_cpu_pending_launch() {
  Core* const core = Core::current();
  return core != nullptr ? &core->pending_launch() : &hosts_pending_launch;
}

// Unless its arguments threw, what it called has run on the host, once.
void plcuda_cpu_launch_not_taken() {
  if (std::uncaught_exceptions() == 0) {
    faults::fail(
        Error(sqlstate::external_routine_exception,
              "<<<...>>> was used on a function that is not __global__")
            .hint("A kernel's definition needs __global__, and so does each specialisation."));
  }
}

void plcuda_cpu_unconfigured_call(const char* kernel) {
  faults::fail_in_caller(Error(sqlstate::external_routine_exception,
                               "kernel \"{}\" was called without <<<...>>>", kernel));
}

cudaError_t plcuda_cpu_launch(const cpu::Kernel* kernel, dim3 grid, dim3 block, const void* closure,
                              size_t shared_bytes, cudaStream_t stream) {
  if (!is_within(grid, limits::grid) || !is_within(block, limits::block) ||
      !block_fits(*kernel, uint64_t{block.x} * block.y * block.z, shared_bytes)) {
    return noted(cudaErrorInvalidValue);
  }
  if (const cudaError_t status = streams::check(stream)) {
    return status;
  }
  const auto* const bytes = static_cast<const std::byte*>(closure);
  work_queue::submit(
      stream, [=, kernel = *kernel, arguments = std::vector(bytes, bytes + kernel->closure_size)] {
        Grid work{kernel, arguments.data(), grid, block, shared_bytes, worker().lane()};
        crew::run(work);
      });
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return with_kernel(kernel, [=](const cpu::Kernel& found) {
    cudaFuncAttributes known{};
    known.sharedSizeBytes = found.static_shared_bytes;
    known.maxThreadsPerBlock = static_cast<int>(found.most_threads);
    known.ptxVersion = known.binaryVersion = 90;
    known.maxDynamicSharedSizeBytes = static_cast<int>(most_dynamic_shared_bytes(found));
    known.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return answer(attributes, known);
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return with_kernel(kernel, [=](const cpu::Kernel& found) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) {
      return require(attribute == cudaFuncAttributePreferredSharedMemoryCarveout);
    }
    if (value < 0 || value + found.static_shared_bytes > limits::shared_bytes_on_request) {
      return noted(cudaErrorInvalidValue);
    }
    const std::lock_guard lock(allowances_mutex);
    shared_allowances[found.run_threads] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) {
  return with_kernel(kernel, [](const cpu::Kernel& /*found*/) { return cudaSuccess; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return with_kernel(kernel, [=](const cpu::Kernel& found) {
    return threads > 0 ? answer(blocks, block_fits(found, threads, shared_bytes) ? 1 : 0)
                       : noted(cudaErrorInvalidValue);
  });
}
