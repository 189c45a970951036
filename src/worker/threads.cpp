#include "worker/threads.hpp"

#include <pthread.h>

#include "worker/intercept.hpp"

namespace plcuda::worker::threads {
namespace {

std::atomic<int> unjoined = 0;

int count_if_done(int status, int change) {
  unjoined += status == 0 ? change : 0;
  return status;
}

}  // namespace

bool any_left() { return unjoined != 0; }

PLCUDA_INTERCEPT(int, pthread_create, pthread_t* thread, const pthread_attr_t* attributes,
                 void* (*body)(void*), void* argument) {
  return count_if_done(pthread_create(thread, attributes, body, argument), 1);
}

PLCUDA_INTERCEPT(int, pthread_join, pthread_t thread, void** result) {
  return count_if_done(pthread_join(thread, result), -1);
}

// std::thread::_M_start_thread and std::thread::join, which reach pthreads from inside libstdc++.
#define PLCUDA_COUNT_STD_THREADS(symbol, change)                 \
  PLCUDA_INTERCEPT(void, symbol, void* thread, Word a, Word b) { \
    PLCUDA_ORIGINAL(symbol)(thread, a, b);                       \
    unjoined += (change);                                        \
  }

PLCUDA_COUNT_STD_THREADS(
    _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE, 1)
PLCUDA_COUNT_STD_THREADS(_ZNSt6thread4joinEv, -1)

}  // namespace plcuda::worker::threads
