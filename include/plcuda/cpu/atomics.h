// Atomics. Each may be a thread's way of waiting for another.
#pragma once

#include "plcuda/cpu/barriers.h"

namespace plcuda::cpu {

template <class T, class Change>
static inline T change_atomically(T* address, Change change) {
  T old;
  T changed;
  __atomic_load(address, &old, __ATOMIC_SEQ_CST);
  do {
    changed = change(old);
  } while (bits_of(changed) != bits_of(old) &&
           !__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST));
  note_poll(bits_of(changed) == bits_of(old));
  return old;
}

template <class T>
static inline T add_atomically(T* address, T value) {
  const T old = __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
  note_poll(value == 0);
  return old;
}

}  // namespace plcuda::cpu

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define PLCUDA_CPU_SCOPES(T, name, parameters, result)       \
  static inline T name parameters { return result; }         \
  static inline T name##_block parameters { return result; } \
  static inline T name##_system parameters { return result; }

// `expression` gives the new value from `old` and `value`.
#define PLCUDA_CPU_ATOMIC(T, name, expression)       \
  PLCUDA_CPU_SCOPES(T, name, (T * address, T value), \
                    plcuda::cpu::change_atomically(  \
                        address, [=]([[maybe_unused]] T old) -> T { return expression; }))

#define PLCUDA_CPU_COMPARE_AND_SWAP(T)                                \
  PLCUDA_CPU_SCOPES(T, atomicCAS, (T * address, T expected, T value), \
                    plcuda::cpu::change_atomically(                   \
                        address, [=](T old) -> T { return old == expected ? value : old; }))

#define PLCUDA_CPU_ORDER_AND_BITS(T)                         \
  PLCUDA_CPU_ATOMIC(T, atomicMin, value < old ? value : old) \
  PLCUDA_CPU_ATOMIC(T, atomicMax, value > old ? value : old) \
  PLCUDA_CPU_ATOMIC(T, atomicAnd, (old & value))             \
  PLCUDA_CPU_ATOMIC(T, atomicOr, old | value)                \
  PLCUDA_CPU_ATOMIC(T, atomicXor, old ^ value)

#define PLCUDA_CPU_INTEGER_ATOMICS(T)                            \
  PLCUDA_CPU_SCOPES(T, atomicAdd, (T * address, T value),        \
                    plcuda::cpu::add_atomically(address, value)) \
  PLCUDA_CPU_ATOMIC(T, atomicExch, value)                        \
  PLCUDA_CPU_COMPARE_AND_SWAP(T)                                 \
  PLCUDA_CPU_ORDER_AND_BITS(T)
// NOLINTEND(bugprone-macro-parentheses)

PLCUDA_CPU_INTEGER_ATOMICS(int)
PLCUDA_CPU_INTEGER_ATOMICS(unsigned)
PLCUDA_CPU_INTEGER_ATOMICS(unsigned long long)
PLCUDA_CPU_ORDER_AND_BITS(long long)
PLCUDA_CPU_COMPARE_AND_SWAP(unsigned short)
PLCUDA_CPU_SCOPES(int, atomicSub, (int* address, int value),
                  atomicAdd(address, static_cast<int>(0U - value)))
PLCUDA_CPU_SCOPES(unsigned, atomicSub, (unsigned* address, unsigned value),
                  atomicAdd(address, 0U - value))
PLCUDA_CPU_ATOMIC(unsigned, atomicInc, old >= value ? 0 : old + 1)
PLCUDA_CPU_ATOMIC(unsigned, atomicDec, old == 0 || old > value ? value : old - 1)
PLCUDA_CPU_ATOMIC(float, atomicAdd, old + value)
PLCUDA_CPU_ATOMIC(double, atomicAdd, old + value)
PLCUDA_CPU_ATOMIC(float, atomicExch, value)

template <plcuda::cpu::HalfPrecision Half>
static inline Half atomicAdd(Half* address, decltype(Half()) value) {
  return plcuda::cpu::change_atomically(address, [=](Half old) { return old + value; });
}

// As on a GPU, each element is atomic by itself.
static inline float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}

static inline float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),
          atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}

#undef PLCUDA_CPU_SCOPES
#undef PLCUDA_CPU_ATOMIC
#undef PLCUDA_CPU_COMPARE_AND_SWAP
#undef PLCUDA_CPU_ORDER_AND_BITS
#undef PLCUDA_CPU_INTEGER_ATOMICS
