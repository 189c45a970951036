// The handle that plcuda::cublas() gives. Creating one takes far longer than most calls.
#include <mutex>

#include "plcuda/typed/abi.h"
#include "worker/cuda_api.hpp"
#include "worker/per_lane.hpp"
#include "worker/typed/arrays.hpp"
#include "worker/typed/state.hpp"

namespace plcuda::worker::typed {
namespace {

using cuda::Function;
using cuda::Handle;

Function<Handle*> create{"cublasCreate_v2"};
Function<Handle, Word> set_stream{"cublasSetStream_v2"};  // Which resets the workspace too.
Function<Handle, int> set_pointer_mode{"cublasSetPointerMode_v2"};
Function<Handle, int> set_math_mode{"cublasSetMathMode"};
Function<Handle, int> set_atomics_mode{"cublasSetAtomicsMode"};
Function<Handle, int> set_multiprocessor_target{"cublasSetSmCountTarget"};
constexpr int default_mode = 0;

struct State {
  std::mutex mutex;
  Handle shared = nullptr;
  bool is_reset = false;
};

PerLane<State> lane;

void check(int status) { plcuda_check(status, "cublasStatus_t", "plcuda::cublas", nullptr, 0); }

}  // namespace

void mark_cublas_for_reset() { lane->is_reset = false; }

bool is_shared_cublas(const void* handle) { return handle != nullptr && handle == lane->shared; }

}  // namespace plcuda::worker::typed

void* plcuda_gpu_cublas() {
  using namespace plcuda::worker;
  using namespace plcuda::worker::typed;
  arrays::return_to_device();
  const std::lock_guard lock(lane->mutex);
  if (lane->shared == nullptr) {
    Handle created = nullptr;
    check(create(&created));
    lane->shared = created;
  }
  if (!lane->is_reset) {
    check(set_stream(lane->shared, cuda::per_thread_stream));
    for (const auto* const set :
         {&set_pointer_mode, &set_math_mode, &set_atomics_mode, &set_multiprocessor_target}) {
      check((*set)(lane->shared, default_mode));
    }
    lane->is_reset = true;
  }
  return lane->shared;
}
