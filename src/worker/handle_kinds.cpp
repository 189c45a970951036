// Which functions create and destroy the handles that a call may leave behind. Those that hold only
// a little host memory, such as descriptors, are left to the leak watch.
#include <cstdio>

#include "worker/cuda_api.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/handles.hpp"
#include "worker/typed/state.hpp"

namespace plcuda::worker {

#define PLCUDA_DESTROYS(symbol)                   \
  handles::Destroyer destroyer_##symbol{#symbol}; \
  PLCUDA_INTERCEPT(int, symbol, void* handle) {   \
    handles::forget(destroyer_##symbol, handle);  \
    return destroyer_##symbol(handle);            \
  }

// For a creator whose first parameter receives the handle, and whose others are at most five
// integers or pointers. They travel in registers, where five words pass them on unchanged.
#define PLCUDA_CREATES(symbol, destroyer)                                                          \
  PLCUDA_INTERCEPT(int, symbol, void** handle, Word a, Word b, Word c, Word d, Word e) {           \
    return handles::remember_if_created(PLCUDA_ORIGINAL(symbol)(handle, a, b, c, d, e), destroyer, \
                                        handle);                                                   \
  }

#define PLCUDA_HANDLE(creator, symbol) \
  PLCUDA_DESTROYS(symbol)              \
  PLCUDA_CREATES(creator, destroyer_##symbol)

handles::Destroyer destroyer_cublas{"cublasDestroy_v2"};
PLCUDA_INTERCEPT(int, cublasDestroy_v2, void* handle) {
  handles::forget(destroyer_cublas, handle);
  return typed::is_shared_cublas(handle) ? 0 : destroyer_cublas(handle);
}
PLCUDA_CREATES(cublasCreate_v2, destroyer_cublas)

PLCUDA_HANDLE(cublasLtCreate, cublasLtDestroy)
PLCUDA_HANDLE(cublasXtCreate, cublasXtDestroy)
PLCUDA_HANDLE(cudnnCreate, cudnnDestroy)
PLCUDA_HANDLE(cusolverDnCreate, cusolverDnDestroy)
PLCUDA_HANDLE(cusolverRfCreate, cusolverRfDestroy)
PLCUDA_HANDLE(cusolverSpCreate, cusolverSpDestroy)
PLCUDA_HANDLE(cusparseCreate, cusparseDestroy)
PLCUDA_HANDLE(curandCreateGenerator, curandDestroyGenerator)
PLCUDA_CREATES(curandCreateGeneratorHost, destroyer_curandDestroyGenerator)

handles::Destroyer destroyer_stream{"cudaStreamDestroy"};
PLCUDA_INTERCEPT(int, cudaStreamDestroy, void* stream) {
  handles::forget(destroyer_stream, stream);
  gpu::finish_stream(stream);
  return destroyer_stream(stream);
}

#define PLCUDA_CREATES_STREAM(symbol)                                      \
  PLCUDA_INTERCEPT(int, symbol, void** stream, Word a, Word b) {           \
    const int status = PLCUDA_ORIGINAL(symbol)(stream, a, b);              \
    if (status == cuda::success) {                                         \
      gpu::note_other_stream(*stream);                                     \
    }                                                                      \
    return handles::remember_if_created(status, destroyer_stream, stream); \
  }

PLCUDA_CREATES_STREAM(cudaStreamCreate)
PLCUDA_CREATES_STREAM(cudaStreamCreateWithFlags)
PLCUDA_CREATES_STREAM(cudaStreamCreateWithPriority)

PLCUDA_HANDLE(cudaCreateTextureObject, cudaDestroyTextureObject)
PLCUDA_HANDLE(cudaCreateSurfaceObject, cudaDestroySurfaceObject)
PLCUDA_HANDLE(cudaMemPoolCreate, cudaMemPoolDestroy)
PLCUDA_HANDLE(cudaGraphCreate, cudaGraphDestroy)
PLCUDA_CREATES(cudaGraphClone, destroyer_cudaGraphDestroy)
PLCUDA_HANDLE(cudaGraphInstantiate, cudaGraphExecDestroy)
PLCUDA_CREATES(cudaGraphInstantiateWithFlags, destroyer_cudaGraphExecDestroy)
PLCUDA_CREATES(cudaGraphInstantiateWithParams_ptsz, destroyer_cudaGraphExecDestroy)

PLCUDA_INTERCEPT(int, cudaStreamEndCapture_ptsz, cuda::Handle stream, void** graph) {
  const int status = PLCUDA_ORIGINAL(cudaStreamEndCapture_ptsz)(stream, graph);
  return graph != nullptr ? handles::remember_if_created(status, destroyer_cudaGraphDestroy, graph)
                          : status;
}

// Waiting for an event spins unless the event itself says otherwise.
PLCUDA_DESTROYS(cudaEventDestroy)
PLCUDA_INTERCEPT(int, cudaEventCreateWithFlags, void** event, unsigned flags) {
  return handles::remember_if_created(
      PLCUDA_ORIGINAL(cudaEventCreateWithFlags)(event, flags | cuda::event_blocking_sync),
      destroyer_cudaEventDestroy, event);
}
PLCUDA_INTERCEPT(int, cudaEventCreate, void** event) {
  return interceptcudaEventCreateWithFlags(event, 0);
}

PLCUDA_INTERCEPT(int, cudaHostRegister, void* address, size_t size, unsigned flags) {
  return handles::remember_if_created(cuda::host_register(address, size, flags),
                                      cuda::host_unregister, &address);
}

// The argument buffer is registered too, and has to stay so.
PLCUDA_INTERCEPT(int, cudaHostUnregister, void* address) {
  return handles::forget(cuda::host_unregister, address) ? cuda::host_unregister(address)
                                                         : cuda::invalid_value;
}

// A cuFFT plan is an int.
handles::Destroyer destroyer_cufftDestroy{"cufftDestroy"};

void* plan_as_handle(int plan) { return reinterpret_cast<void*>(static_cast<intptr_t>(plan)); }

int remember_plan(int status, const int* plan) {
  if (status == 0) {
    handles::remember(destroyer_cufftDestroy, plan_as_handle(*plan));
  }
  return status;
}

#define PLCUDA_CREATES_PLAN(symbol)                                          \
  PLCUDA_INTERCEPT(int, symbol, int* plan, Word a, Word b, Word c, Word d) { \
    return remember_plan(PLCUDA_ORIGINAL(symbol)(plan, a, b, c, d), plan);   \
  }

PLCUDA_CREATES_PLAN(cufftCreate)
PLCUDA_CREATES_PLAN(cufftPlan1d)
PLCUDA_CREATES_PLAN(cufftPlan2d)
PLCUDA_CREATES_PLAN(cufftPlan3d)

PLCUDA_INTERCEPT(int, cufftPlanMany, int* plan, int rank, int* sizes, int* in_embed, int in_stride,
                 int in_distance, int* out_embed, int out_stride, int out_distance, int type,
                 int batch) {
  return remember_plan(
      PLCUDA_ORIGINAL(cufftPlanMany)(plan, rank, sizes, in_embed, in_stride, in_distance, out_embed,
                                     out_stride, out_distance, type, batch),
      plan);
}

PLCUDA_INTERCEPT(int, cufftDestroy, int plan) {
  handles::forget(destroyer_cufftDestroy, plan_as_handle(plan));
  return destroyer_cufftDestroy(plan_as_handle(plan));
}

// An open file has buffered output, which the end of a process would have written.
handles::Destroyer destroyer_fclose{"fclose"};

PLCUDA_INTERCEPT(FILE*, fopen, const char* path, const char* mode) {
  FILE* const file = std::fopen(path, mode);
  if (file != nullptr) {
    handles::remember(destroyer_fclose, file);
  }
  return file;
}

PLCUDA_INTERCEPT(int, fclose, FILE* file) {
  handles::forget(destroyer_fclose, file);
  // Later calls need these two.
  return file == stdout || file == stderr ? 0 : std::fclose(file);
}

}  // namespace plcuda::worker
