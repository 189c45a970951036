// Linked into every program of a sanitized build, and preloaded into its server.
#include <cstdlib>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the sanitizer's.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "detect_leaks=0 "               // Neither the server nor a service frees at its exit.
         "allocator_may_return_null=1 "  // A function may ask for too much.
         "protect_shadow_gap=0 "         // CUDA maps memory there.
         "use_sigaltstack=0 "            // The worker has its own.
         "verify_asan_link_order=0 alloc_dealloc_mismatch=0";  // See worker_delete.cpp.
}

// Preloading would put the sanitizer's `free` before the worker's.
__attribute__((constructor)) static void keep_preloads_from_children() {
  unsetenv("LD_PRELOAD");  // NOLINT(concurrency-mt-unsafe): there is one thread.
}
