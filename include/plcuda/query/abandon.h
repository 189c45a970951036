// Leaving a row from anywhere in a row function. A GPU has no exceptions, so there the thread ends,
// and each kernel is written so that this leaves the row unsettled.
#pragma once

#include "plcuda/query/abi.h"

#ifndef __CUDACC_RTC__
#include <cuda_runtime.h>
#endif

namespace plcuda::query {

// Most threads find that an earlier row has been noted.
__forceinline__ void note_obstacle(Outcome* outcome, uint32_t row, unsigned pending) {
  const Word code = Obstacle::code_of(row, pending);
  if (code > *static_cast<volatile Word*>(&outcome->obstacle.code)) {
    atomicMax(&outcome->obstacle.code, code);
  }
}

#ifdef __CUDACC_RTC__

struct RowInHand {
  Outcome* outcome;  // Null if the kernel needs no note.
  uint32_t row;
};

__shared__ RowInHand rows_in_hand[most_threads];

[[noreturn]] __forceinline__ void abandon_row() {
  const RowInHand& own = rows_in_hand[threadIdx.x];
  if (own.outcome != nullptr) {
    note_obstacle(own.outcome, own.row, no_parameter);
  }
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

template <bool MayAbandon, class Work>
__forceinline__ bool attempt(Outcome* outcome, uint32_t row, Work work) {
  if constexpr (MayAbandon) {
    rows_in_hand[threadIdx.x] = {outcome, row};
  }
  work();
  return true;
}

#else

struct Abandoned {};

[[noreturn]] inline void abandon_row() { throw Abandoned{}; }

// False if the work was abandoned.
template <bool MayAbandon, class Work>
bool attempt(Outcome* outcome, uint32_t row, Work work) {
  try {
    work();
    return true;
  } catch (const Abandoned&) {
    if (outcome != nullptr) {
      note_obstacle(outcome, row, no_parameter);
    }
    return false;
  }
}

#endif

}  // namespace plcuda::query
