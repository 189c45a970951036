#pragma once

#include <atomic>

namespace plcuda {

// A function of a library that we are not linked with. `Find` gives its address on first use.
template <void* (*Find)(const char*), class Signature>
class LazyFunction;

template <void* (*Find)(const char*), class Result, class... Parameters>
class LazyFunction<Find, Result(Parameters...)> {
 public:
  explicit constexpr LazyFunction(const char* name) : name_(name) {}

  Result operator()(Parameters... arguments) const {
    void* address = address_.load(std::memory_order_relaxed);
    if (address == nullptr) {
      address = Find(name_);
      address_.store(address, std::memory_order_relaxed);
    }
    return reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
  }

 private:
  const char* name_;
  mutable std::atomic<void*> address_ = nullptr;
};

}  // namespace plcuda
