#include "worker/static_guards.hpp"

#include <cxxabi.h>

#include <vector>

#include "worker/intercept.hpp"

namespace plcuda::worker::static_guards {
namespace {

using Guard = ::abi::__guard;

thread_local std::vector<Guard*> open;

}  // namespace

void abandon_open() {
  for (; !open.empty(); open.pop_back()) {
    ::abi::__cxa_guard_abort(open.back());
  }
}

PLCUDA_INTERCEPT(int, __cxa_guard_acquire, Guard* guard) {
  const int must_initialize = ::abi::__cxa_guard_acquire(guard);
  if (must_initialize != 0) {
    open.push_back(guard);
  }
  return must_initialize;
}

PLCUDA_INTERCEPT(void, __cxa_guard_release, Guard* guard) {
  std::erase(open, guard);
  ::abi::__cxa_guard_release(guard);
}

PLCUDA_INTERCEPT(void, __cxa_guard_abort, Guard* guard) {
  std::erase(open, guard);
  ::abi::__cxa_guard_abort(guard);
}

}  // namespace plcuda::worker::static_guards
