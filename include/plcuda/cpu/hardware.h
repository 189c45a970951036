// Fences, cache hints, address spaces, clocks and traps.
#pragma once

#include "plcuda/cpu/thread.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

// A block's threads share a core, so among them only the compiler can reorder anything.
static inline void __threadfence_block() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  plcuda::cpu::note_fruitless_poll();
}

static inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  plcuda::cpu::note_fruitless_poll();
}

static inline void __threadfence_system() { __threadfence(); }

static inline void __nanosleep(unsigned nanoseconds) { plcuda::cpu::let_others_run(nanoseconds); }

static inline long long clock64() { return plcuda_cpu_clock(); }

[[noreturn]] static inline void __trap() { plcuda_cpu_trap(); }

#define PLCUDA_CPU_LOAD(name)              \
  template <class T>                       \
  static inline T name(const T* address) { \
    return *address;                       \
  }

#define PLCUDA_CPU_STORE(name)                               \
  template <class T>                                         \
  static inline void name(T* address, decltype(T()) value) { \
    *address = value;                                        \
  }

PLCUDA_CPU_LOAD(__ldg)
PLCUDA_CPU_LOAD(__ldca)
PLCUDA_CPU_LOAD(__ldcg)
PLCUDA_CPU_LOAD(__ldcs)
PLCUDA_CPU_LOAD(__ldlu)
PLCUDA_CPU_STORE(__stcg)
PLCUDA_CPU_STORE(__stcs)
PLCUDA_CPU_STORE(__stwb)
PLCUDA_CPU_STORE(__stwt)

#undef PLCUDA_CPU_LOAD
#undef PLCUDA_CPU_STORE

template <class T>
static inline T __ldcv(const T* address) {
  __threadfence_block();
  return *address;
}

static inline unsigned __isLocal(const void* address) { return plcuda_cpu_is_local(address); }
static inline unsigned __isShared(const void* address) { return plcuda_cpu_is_shared(address); }

static inline unsigned __isGlobal(const void* address) {
  return !__isLocal(address) && !__isShared(address);
}

// NOLINTEND(bugprone-reserved-identifier)
