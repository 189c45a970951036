// Prefetching and advice. Programs apply them to arguments and to cudaMallocManaged's memory, which
// may be pinned here. CUDA would refuse that, so for pinned memory they succeed and do nothing.
#include <algorithm>

#include "worker/cuda_api.hpp"

namespace plcuda::worker {
namespace {

bool is_pinned(const void* address) {
  cuda::PointerAttributes attributes{};
  return cuda::pointer_attributes(&attributes, address) == cuda::success &&
         attributes.type == cuda::memory_type_host;
}

}  // namespace

// The parameters after the size differ between CUDA 12 and 13. Each fits one integer register, and
// there are at most three, so three words pass them on unchanged.
#define PLCUDA_INTERCEPT_ADVICE(symbol)                                                          \
  PLCUDA_INTERCEPT(cuda::Status, symbol, const void* address, size_t size, Word a, Word b,       \
                   Word c) {                                                                     \
    return is_pinned(address) ? cuda::success : PLCUDA_ORIGINAL(symbol)(address, size, a, b, c); \
  }

PLCUDA_INTERCEPT_ADVICE(cudaMemPrefetchAsync_ptsz)
PLCUDA_INTERCEPT_ADVICE(cudaMemPrefetchAsync_v2_ptsz)
PLCUDA_INTERCEPT_ADVICE(cudaMemAdvise)
PLCUDA_INTERCEPT_ADVICE(cudaMemAdvise_v2)

PLCUDA_INTERCEPT(cuda::Status, cudaStreamAttachMemAsync_ptsz, cuda::Handle stream, void* address,
                 size_t size, unsigned flags) {
  return is_pinned(address)
             ? cuda::success
             : PLCUDA_ORIGINAL(cudaStreamAttachMemAsync_ptsz)(stream, address, size, flags);
}

// A batch is only a hint, so one with any pinned range in it is dropped whole.
PLCUDA_INTERCEPT(cuda::Status, cudaMemPrefetchBatchAsync_ptsz, void** addresses, size_t* sizes,
                 size_t count, void* locations, size_t* indexes, size_t location_count, Word flags,
                 cuda::Handle stream) {
  if (addresses != nullptr && std::any_of(addresses, addresses + count, is_pinned)) {
    return cuda::success;
  }
  return PLCUDA_ORIGINAL(cudaMemPrefetchBatchAsync_ptsz)(addresses, sizes, count, locations,
                                                         indexes, location_count, flags, stream);
}

}  // namespace plcuda::worker
