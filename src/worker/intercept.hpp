// Modules are linked with --wrap for every name defined by PLCUDA_INTERCEPT; the Makefile reads the
// list off the library. So only a function's own code is diverted, and never a library's.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/lazy_function.hpp"

namespace plcuda::worker {

// Any integer or pointer, where it is only passed on.
using Word = uintptr_t;

// Searches every loaded library. Throws if none has the symbol.
void* find_library_symbol(const char* name);

template <class Signature>
using LibraryFunction = LazyFunction<find_library_symbol, Signature>;

}  // namespace plcuda::worker

// Opens the definition of what a module gets in place of `symbol`.
#define PLCUDA_INTERCEPT(Result, symbol, ...)                   \
  __attribute__((visibility("default")))                        \
  Result intercept##symbol(__VA_ARGS__) asm("__wrap_" #symbol); \
  Result intercept##symbol(__VA_ARGS__)

// The real `symbol`, inside its interceptor.
#define PLCUDA_ORIGINAL(symbol)                                                            \
  ([]() -> auto& {                                                                         \
    static plcuda::worker::LibraryFunction<decltype(intercept##symbol)> original(#symbol); \
    return original;                                                                       \
  }())
