// The part of the CUDA runtime that the worker calls. It is declared here so that one build of the
// extension serves whichever toolkit plcuda.cuda_home names; a test compares it with that toolkit.
#pragma once

#include <cstddef>
#include <string>

#include "worker/intercept.hpp"

namespace plcuda::worker::cuda {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status invalid_value = 1;
inline constexpr Status memory_allocation = 2;
inline constexpr Status stub_library = 34;
inline constexpr Status insufficient_driver = 35;
inline constexpr Status no_device = 100;
inline constexpr Status not_ready = 600;
inline constexpr Status assertion = 710;

inline constexpr unsigned schedule_blocking_sync = 0x04;
inline constexpr unsigned event_blocking_sync = 0x01;
inline constexpr unsigned host_portable_and_mapped = 0x03;  // For allocating and for registering.
inline constexpr unsigned attach_global = 0x01;
inline constexpr int copy_host_to_device = 1;
inline constexpr int copy_device_to_host = 2;
inline constexpr int attribute_multiprocessors = 16;
inline constexpr int attribute_major = 75;
inline constexpr int attribute_minor = 76;
inline constexpr int most_dynamic_shared_bytes = 8;
inline constexpr int memory_type_host = 1;
inline constexpr int pool_release_threshold = 4;

using Handle = void*;  // A stream, an event, and so on.

inline constexpr Word per_thread_stream = 2;

inline bool is_own_stream(Handle stream) {
  return stream == nullptr || reinterpret_cast<Word>(stream) == per_thread_stream;
}

struct Dim3 {
  unsigned x, y, z;
};

struct PointerAttributes {
  int type;
  std::byte rest[252];  // Its size varies with the version.
};

// Loading it does not start the driver.
void load_runtime(const std::string& path);

template <class... Parameters>
using Function = LibraryFunction<Status(Parameters...)>;

// "_ptsz" and "_ptds" mark the variants for which the null stream is the thread's own.
inline LibraryFunction<const char*(Status)> error_name{"cudaGetErrorName"};
inline LibraryFunction<const char*(Status)> error_string{"cudaGetErrorString"};
inline Function<> get_last_error{"cudaGetLastError"};
inline Function<int*> driver_version{"cudaDriverGetVersion"};
inline Function<int*> device_count{"cudaGetDeviceCount"};
inline Function<int*, int, int> device_attribute{"cudaDeviceGetAttribute"};
inline Function<int*> get_device{"cudaGetDevice"};
inline Function<int> set_device{"cudaSetDevice"};
inline Function<unsigned> set_device_flags{"cudaSetDeviceFlags"};
inline Function<> device_synchronize{"cudaDeviceSynchronize"};
inline Function<Handle> stream_query{"cudaStreamQuery_ptsz"};
inline Function<Handle> stream_synchronize{"cudaStreamSynchronize_ptsz"};
inline Function<Handle> event_query{"cudaEventQuery"};
inline Function<size_t*, size_t*> memory_info{"cudaMemGetInfo"};
inline Function<void**, size_t> device_malloc{"cudaMalloc"};
inline Function<void**, size_t, unsigned> managed_malloc{"cudaMallocManaged"};
inline Function<void**, size_t, unsigned> host_malloc{"cudaHostAlloc"};
inline Function<void*> device_free{"cudaFree"};
inline Function<void*> host_free{"cudaFreeHost"};
inline Function<void*, size_t, unsigned> host_register{"cudaHostRegister"};
inline Function<void*> host_unregister{"cudaHostUnregister"};
inline Function<void*, int, size_t, Handle> memset_async{"cudaMemsetAsync_ptsz"};
inline Function<void*, const void*, size_t, int> memcpy_sync{"cudaMemcpy_ptds"};
inline Function<void*, const void*, size_t, int, Handle> memcpy_async{"cudaMemcpyAsync_ptsz"};
inline Function<PointerAttributes*, const void*> pointer_attributes{"cudaPointerGetAttributes"};
inline Function<Handle*, int> default_memory_pool{"cudaDeviceGetDefaultMemPool"};
inline Function<Handle, int, void*> set_pool_attribute{"cudaMemPoolSetAttribute"};
inline Function<Handle, size_t> trim_pool{"cudaMemPoolTrimTo"};

}  // namespace plcuda::worker::cuda
