// Modules are linked with --wrap for every name defined by PLCUDA_INTERCEPT; the Makefile reads the
// list off the library. So only a function's own code is diverted, and never a library's.
#pragma once

#include <atomic>
#include <cstdint>

namespace plcuda::worker {

// Any integer or pointer, where it is only passed on.
using Word = uintptr_t;

// Searches every loaded library. Throws if none has the symbol.
void* find_library_symbol(const char* name);

// A function of a library that the worker is not linked with, found on first use.
template <class Signature>
class LibraryFunction;

template <class Result, class... Parameters>
class LibraryFunction<Result(Parameters...)> {
 public:
  explicit constexpr LibraryFunction(const char* name) : name_(name) {}

  Result operator()(Parameters... arguments) const {
    void* address = address_.load(std::memory_order_relaxed);
    if (address == nullptr) {
      address = find_library_symbol(name_);
      address_.store(address, std::memory_order_relaxed);
    }
    return reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
  }

 private:
  const char* name_;
  mutable std::atomic<void*> address_ = nullptr;
};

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
