// Fences, cache hints, address spaces, clocks and traps.
#pragma once

#include "plcuda/cpu/thread.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

// A block's threads share a core, so among them only the compiler can reorder anything.
static inline void __threadfence_block() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  plcuda::cpu::note_poll();
}

static inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  plcuda::cpu::note_poll();
}

static inline void __threadfence_system() { __threadfence(); }

// The end is set first, so that the threads of a block sleep side by side.
static inline void __nanosleep(unsigned nanoseconds) {
  constexpr unsigned longest = 1'000'000;  // As on a GPU.
  constexpr unsigned shortest_worth_a_system_call = 20'000;
  const bool sleeps = nanoseconds >= shortest_worth_a_system_call;
  const long long end =
      sleeps ? plcuda_cpu_clock() + (nanoseconds < longest ? nanoseconds : longest) : 0;
  plcuda::cpu::after_wait(plcuda_cpu_pause());
  if (sleeps) {
    plcuda_cpu_sleep_until(end);
  }
}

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

// nvcc knows the answer for a local variable as it compiles, and can then keep an array in
// registers. g++ knows it too, as that no pointer from outside can lead there.
PLCUDA_CPU_INLINE unsigned __isLocal(const void* address) {
  const bool differs_from_stranger = address != plcuda_cpu_stack_start;
  if (__builtin_constant_p(differs_from_stranger) && differs_from_stranger) {
    return 1;
  }
  return address >= plcuda_cpu_stack_start && address < plcuda_cpu_stack_end;
}

static inline unsigned __isShared(const void* address) { return plcuda_cpu_is_shared(address); }

static inline unsigned __isGlobal(const void* address) {
  return !__isLocal(address) && !__isShared(address);
}

// NOLINTEND(bugprone-reserved-identifier)
