// A failed <<<...>>> returns nothing, and the function goes on to a wrong answer. CUDA's last error
// alone would not tell that from a failure that the function saw and handled.
#include "worker/gpu_launches.hpp"

#include <map>
#include <mutex>

#include "base/text.hpp"
#include "plcuda/abi.h"
#include "worker/gpu.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/per_lane.hpp"
#include "worker/typed/arrays.hpp"

namespace plcuda::worker::gpu {
namespace {

struct State {
  std::mutex mutex;
  std::optional<Error> unchecked;
  std::atomic<bool> any_unchecked = false;
};

PerLane<State> lane;

struct Launch {
  cuda::Dim3 grid;
  cuda::Dim3 block;
  size_t shared_bytes;
  cuda::Handle stream;
};

cuda::Status note_launch(cuda::Status status, const Launch& launch) {
  note_queued_work();
  if (status == cuda::success && !cuda::is_own_stream(launch.stream)) {
    note_other_stream(launch.stream);
  }
  if (status != cuda::success) {
    const std::lock_guard lock(lane->mutex);
    if (!lane->any_unchecked.exchange(true)) {
      // NOLINTNEXTLINE(misc-misplaced-const): it mistakes the binding for a declaration.
      const auto& [grid, block, shared_bytes, stream] = launch;
      lane->unchecked =
          error("kernel launch failed", status)
              .detail(
                  "The grid was ({}, {}, {}) and the block ({}, {}, {}), with {} bytes "
                  "of dynamic shared memory.",
                  grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes)
              .hint("To handle this in the function, call cudaGetLastError after the launch.");
    }
  }
  return status;
}

}  // namespace

std::optional<Error> take_unchecked_launch() {
  if (!lane->any_unchecked) {
    return std::nullopt;
  }
  const std::lock_guard lock(lane->mutex);
  lane->any_unchecked = false;
  return std::exchange(lane->unchecked, std::nullopt);
}

#define PLCUDA_INTERCEPT_LAUNCH(symbol)                                                         \
  PLCUDA_INTERCEPT(cuda::Status, symbol, const void* kernel, cuda::Dim3 grid, cuda::Dim3 block, \
                   void** arguments, size_t shared_bytes, cuda::Handle stream) {                \
    typed::arrays::return_to_device();                                                          \
    return note_launch(                                                                         \
        PLCUDA_ORIGINAL(symbol)(kernel, grid, block, arguments, shared_bytes, stream),          \
        {grid, block, shared_bytes, stream});                                                   \
  }

PLCUDA_INTERCEPT_LAUNCH(__cudaLaunchKernel_ptsz)  // What <<<...>>> calls since CUDA 13.
PLCUDA_INTERCEPT_LAUNCH(cudaLaunchKernel_ptsz)
PLCUDA_INTERCEPT_LAUNCH(cudaLaunchCooperativeKernel_ptsz)

// A cudaLaunchConfig_t starts with the members of a Launch.
PLCUDA_INTERCEPT(cuda::Status, cudaLaunchKernelExC_ptsz, const Launch* config, const void* kernel,
                 void** arguments) {
  typed::arrays::return_to_device();
  return note_launch(PLCUDA_ORIGINAL(cudaLaunchKernelExC_ptsz)(config, kernel, arguments),
                     config != nullptr ? *config : Launch{});
}

// A kernel has one allowance for all its callers, so in the shared worker that only rises. The
// highest can be of an unloaded kernel whose address this one has, and so be refused.
PLCUDA_INTERCEPT(cuda::Status, cudaFuncSetAttribute, const void* kernel, int attribute, int value) {
  const auto& set = PLCUDA_ORIGINAL(cudaFuncSetAttribute);
  if (!lanes::are_shared || attribute != cuda::most_dynamic_shared_bytes) {
    return set(kernel, attribute, value);
  }
  static std::mutex mutex;
  static std::map<const void*, int> allowances;
  const std::lock_guard lock(mutex);
  int& highest = allowances[kernel];
  if (value >= 0 && value < highest) {
    if (set(kernel, attribute, highest) == cuda::success) {
      return cuda::success;
    }
    cuda::get_last_error();
  }
  const cuda::Status status = set(kernel, attribute, value);
  highest = status == cuda::success ? value : highest;
  return status;
}

// Other work that may touch a view. None takes more than eight integers or pointers.
#define PLCUDA_MAY_USE_VIEWS(symbol)                                                             \
  PLCUDA_INTERCEPT(cuda::Status, symbol, Word a, Word b, Word c, Word d, Word e, Word f, Word g, \
                   Word h) {                                                                     \
    typed::arrays::return_to_device();                                                           \
    return PLCUDA_ORIGINAL(symbol)(a, b, c, d, e, f, g, h);                                      \
  }

PLCUDA_MAY_USE_VIEWS(cudaGraphLaunch_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemcpyAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemcpy2D_ptds)
PLCUDA_MAY_USE_VIEWS(cudaMemcpy2DAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemcpy3D_ptds)
PLCUDA_MAY_USE_VIEWS(cudaMemcpy3DAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemcpyFromSymbol_ptds)
PLCUDA_MAY_USE_VIEWS(cudaMemcpyFromSymbolAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemcpyToSymbol_ptds)
PLCUDA_MAY_USE_VIEWS(cudaMemcpyToSymbolAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemsetAsync_ptsz)
PLCUDA_MAY_USE_VIEWS(cudaMemset2D_ptds)
PLCUDA_MAY_USE_VIEWS(cudaMemset2DAsync_ptsz)

}  // namespace plcuda::worker::gpu

// Thrust and CUB clear the last error all the time, and tell nobody.
void plcuda_note_error_check(const char* file) {
  using namespace plcuda;
  if (worker::gpu::lane->any_unchecked && !contains_any(file, {"/thrust/", "/cub/", "/cccl/"})) {
    worker::gpu::take_unchecked_launch();
  }
}
