// The C++ forms of the runtime's functions: typed pointers, symbols and kernels.
#pragma once

#include <type_traits>
#include <utility>

#include "plcuda/cpu/launch.h"
#include "plcuda/cpu/runtime_api.h"

template <class T>
cudaError_t cudaMalloc(T** block, size_t size) {
  return cudaMalloc((void**)block, size);
}

template <class T>
cudaError_t cudaMallocHost(T** block, size_t size, unsigned flags = 0) {
  return cudaHostAlloc((void**)block, size, flags);
}

template <class T>
cudaError_t cudaHostAlloc(T** block, size_t size, unsigned flags) {
  return cudaHostAlloc((void**)block, size, flags);
}

template <class T>
cudaError_t cudaMallocManaged(T** block, size_t size, unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void**)block, size, flags);
}

template <class T>
cudaError_t cudaMallocPitch(T** block, size_t* pitch, size_t width, size_t height) {
  return cudaMallocPitch((void**)block, pitch, width, height);
}

template <class T>
cudaError_t cudaMallocAsync(T** block, size_t size, cudaStream_t stream) {
  return cudaMallocAsync((void**)block, size, stream);
}

template <class T>
cudaError_t cudaHostGetDevicePointer(T** on_device, void* address, unsigned flags) {
  return cudaHostGetDevicePointer((void**)on_device, address, flags);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}

inline cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream = nullptr,
                                            unsigned /*flags*/ = 0) {
  return cudaEventRecord(event, stream);
}

namespace plcuda::cpu {

// A __device__ or __constant__ variable, which is an ordinary one here.
class Symbol {
 public:
  // As in CUDA, only a const void* is taken for a symbol's address. So `&symbol` is refused.
  template <class T>
  Symbol(T&& symbol) {  // NOLINT(bugprone-forwarding-reference-overload): never copied.
    if constexpr (std::is_same_v<std::remove_cvref_t<T>, const void*>) {
      start_ = (char*)symbol;
    } else if constexpr (std::is_lvalue_reference_v<T>) {
      start_ = (char*)__builtin_addressof(symbol);
      size_of_type_ = sizeof symbol;
    }
  }

  // Calls `use` with the address of that part of it.
  template <class Use>
  cudaError_t with_part(size_t offset, size_t size, Use use) const {
    if (start_ == nullptr || !plcuda_cpu_is_static(start_)) {
      return plcuda_cpu_refuse(cudaErrorInvalidSymbol);
    }
    // The type may be that of only the first element.
    const auto fits = [=](size_t whole) { return offset <= whole && size <= whole - offset; };
    if (!fits(size_of_type_) && !fits(this->size())) {
      return plcuda_cpu_refuse(cudaErrorInvalidValue);
    }
    return use(start_ + offset);
  }

  size_t size() const { return plcuda_cpu_variable_size(start_); }

 private:
  char* start_ = nullptr;
  size_t size_of_type_ = 0;
};

}  // namespace plcuda::cpu

inline cudaError_t cudaMemcpyToSymbolAsync(const plcuda::cpu::Symbol& symbol, const void* source,
                                           size_t size, size_t offset = 0,
                                           cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                           cudaStream_t stream = nullptr) {
  return symbol.with_part(offset, size, [&](void* target) {
    plcuda_cpu_require_mutable(target);
    return cudaMemcpyAsync(target, source, size, kind, stream);
  });
}

inline cudaError_t cudaMemcpyFromSymbolAsync(void* target, const plcuda::cpu::Symbol& symbol,
                                             size_t size, size_t offset = 0,
                                             cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                             cudaStream_t stream = nullptr) {
  return symbol.with_part(offset, size, [&](const void* source) {
    return cudaMemcpyAsync(target, source, size, kind, stream);
  });
}

inline cudaError_t cudaMemcpyToSymbol(const plcuda::cpu::Symbol& symbol, const void* source,
                                      size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbolAsync(symbol, source, size, offset, kind);
}

inline cudaError_t cudaMemcpyFromSymbol(void* target, const plcuda::cpu::Symbol& symbol,
                                        size_t size, size_t offset = 0,
                                        cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbolAsync(target, symbol, size, offset, kind);
}

inline cudaError_t cudaGetSymbolAddress(void** address, const plcuda::cpu::Symbol& symbol) {
  return symbol.with_part(0, 0, [&](void* start) {
    *address = start;
    return cudaSuccess;
  });
}

inline cudaError_t cudaGetSymbolSize(size_t* size, const plcuda::cpu::Symbol& symbol) {
  return symbol.with_part(0, 0, [&](void* /*start*/) {
    *size = symbol.size();
    return cudaSuccess;
  });
}

template <class T>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, T* kernel) {
  return cudaFuncGetAttributes(attributes, (const void*)kernel);
}

template <class T>
cudaError_t cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class T>
cudaError_t cudaFuncSetCacheConfig(T* kernel, cudaFuncCache preference) {
  return cudaFuncSetCacheConfig((const void*)kernel, preference);
}

template <class T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T* kernel, int threads,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads,
                                                       shared_bytes);
}

template <class T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, T* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// A core runs one block at a time, so the largest block that fits is the best.
template <class T, class SharedBytes>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* least_blocks, int* threads,
                                                           T* kernel, SharedBytes shared_bytes,
                                                           int most_threads = 0) {
  *least_blocks = *threads = 0;
  for (int size = most_threads > 0 && most_threads < 1024 ? most_threads : 1024; size > 0;
       size = (size - 1) / warpSize * warpSize) {
    int fitting = 0;
    if (const cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &fitting, kernel, size, shared_bytes(size))) {
      return status;
    }
    if (fitting != 0) {
      *threads = size;
      return cudaDeviceGetAttribute(least_blocks, cudaDevAttrMultiProcessorCount, 0);
    }
  }
  return cudaSuccess;
}

template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* least_blocks, int* threads, T* kernel,
                                               size_t shared_bytes = 0, int most_threads = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
      least_blocks, threads, kernel, [=](int /*threads*/) { return shared_bytes; }, most_threads);
}

// The kernel's type says what the arguments are, so translation removes a cast to void*.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  const plcuda::cpu::Launch launch(grid, block, shared_bytes, stream);
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    kernel(*static_cast<Parameters*>(arguments[Index])...);
  }
  (std::index_sequence_for<Parameters...>());
  return launch.status();
}
