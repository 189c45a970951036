// Copies to shared memory that run behind a kernel's back, so that it never waits for a load.
// Before compute capability 8.0, and on the CPU device, they are plain copies.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml {

// Copies 16 aligned bytes.
template <bool IsReadAgain = false>
__device__ void start_copy(void* target, const void* source) {
#ifdef PLCUDA_ML_FROM_AMPERE
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(target));
  if constexpr (IsReadAgain) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(source));
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(source));
  }
#else
  memcpy(target, source, sizeof(uint4));
#endif
}

// Copies the first of them, and makes the rest zeros.
__device__ inline void start_copy(void* target, const void* source, unsigned size) {
#ifdef PLCUDA_ML_FROM_AMPERE
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(target));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(source),
               "r"(size));
#else
  memset(target, 0, sizeof(uint4));
  memcpy(target, source, size);
#endif
}

// The thread's copies since the last call become a group.
__device__ inline void close_copies() {
#ifdef PLCUDA_ML_FROM_AMPERE
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// For all but the thread's latest groups.
template <int Latest>
__device__ void wait_for_copies() {
#ifdef PLCUDA_ML_FROM_AMPERE
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

// A warp works on one of two stages while the other fills. load(stage) starts the next in turn.
template <class Stage, class Load>
class DoubleBuffer {
 public:
  __device__ DoubleBuffer(Stage* two_stages, Load load) : stages_(two_stages), load_(load) {
    load_(stages_[0]);
    close_copies();
  }

  __device__ Stage& next() {
    __syncwarp();
    filling_ ^= 1;
    load_(stages_[filling_]);
    close_copies();
    wait_for_copies<1>();
    __syncwarp();
    return stages_[filling_ ^ 1];
  }

 private:
  Stage* stages_;
  Load load_;
  unsigned filling_ = 0;
};

}  // namespace plcuda_ml
