// The functions of the CUDA runtime that libplcuda-cpu.so provides. They link under the names that
// the toolkit gives them for a per-thread default stream, which are the ones the worker intercepts.
#pragma once

#include "plcuda/cpu/runtime_types.h"

#define PLCUDA_CPU_PTDS(name, ...) cudaError_t name(__VA_ARGS__) asm(#name "_ptds")
#define PLCUDA_CPU_PTSZ(name, ...) cudaError_t name(__VA_ARGS__) asm(#name "_ptsz")

#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char* cudaGetErrorName(cudaError_t status);
const char* cudaGetErrorString(cudaError_t status);

cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaRuntimeGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaGetDeviceFlags(unsigned* flags);
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit);
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value);
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceReset();  // The worker's.

cudaError_t cudaMalloc(void** block, size_t size);
cudaError_t cudaMallocHost(void** block, size_t size);  // The worker's.
cudaError_t cudaHostAlloc(void** block, size_t size, unsigned flags);
cudaError_t cudaMallocManaged(void** block, size_t size, unsigned flags = cudaMemAttachGlobal);
cudaError_t cudaMallocPitch(void** block, size_t* pitch, size_t width, size_t height);
PLCUDA_CPU_PTSZ(cudaMallocAsync, void** block, size_t size, cudaStream_t stream);
cudaError_t cudaFree(void* block);
cudaError_t cudaFreeHost(void* block);
PLCUDA_CPU_PTSZ(cudaFreeAsync, void* block, cudaStream_t stream);
cudaError_t cudaHostRegister(void* address, size_t size, unsigned flags);
cudaError_t cudaHostUnregister(void* address);
cudaError_t cudaHostGetDevicePointer(void** on_device, void* address, unsigned flags);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes_to_keep);
cudaError_t cudaMemAdvise(const void* address, size_t size, cudaMemoryAdvise advice,
                          cudaMemLocation location);
PLCUDA_CPU_PTSZ(cudaMemPrefetchAsync, const void* address, size_t size, cudaMemLocation location,
                unsigned flags, cudaStream_t stream = nullptr);
PLCUDA_CPU_PTSZ(cudaStreamAttachMemAsync, cudaStream_t stream, void* address, size_t size = 0,
                unsigned flags = cudaMemAttachSingle);

PLCUDA_CPU_PTDS(cudaMemcpy, void* target, const void* source, size_t size, cudaMemcpyKind kind);
PLCUDA_CPU_PTSZ(cudaMemcpyAsync, void* target, const void* source, size_t size, cudaMemcpyKind kind,
                cudaStream_t stream = nullptr);
PLCUDA_CPU_PTDS(cudaMemcpy2D, void* target, size_t target_pitch, const void* source,
                size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind);
PLCUDA_CPU_PTSZ(cudaMemcpy2DAsync, void* target, size_t target_pitch, const void* source,
                size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                cudaStream_t stream = nullptr);
PLCUDA_CPU_PTDS(cudaMemset, void* target, int value, size_t size);
PLCUDA_CPU_PTSZ(cudaMemsetAsync, void* target, int value, size_t size,
                cudaStream_t stream = nullptr);
PLCUDA_CPU_PTDS(cudaMemset2D, void* target, size_t pitch, int value, size_t width, size_t height);
PLCUDA_CPU_PTSZ(cudaMemset2DAsync, void* target, size_t pitch, int value, size_t width,
                size_t height, cudaStream_t stream = nullptr);

cudaError_t cudaStreamCreate(cudaStream_t* stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority);
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
PLCUDA_CPU_PTSZ(cudaStreamGetFlags, cudaStream_t stream, unsigned* flags);
PLCUDA_CPU_PTSZ(cudaStreamQuery, cudaStream_t stream);
PLCUDA_CPU_PTSZ(cudaStreamSynchronize, cudaStream_t stream);
PLCUDA_CPU_PTSZ(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags = 0);
PLCUDA_CPU_PTSZ(cudaStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback,
                void* data, unsigned flags);
PLCUDA_CPU_PTSZ(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* data);

cudaError_t cudaEventCreate(cudaEvent_t* event);  // The worker's.
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
PLCUDA_CPU_PTSZ(cudaEventRecord, cudaEvent_t event, cudaStream_t stream = nullptr);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);
cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache preference);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes);
}
#pragma GCC visibility pop

#undef PLCUDA_CPU_PTDS
#undef PLCUDA_CPU_PTSZ
