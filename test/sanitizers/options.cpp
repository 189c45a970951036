// Linked into every program of a sanitized build, and preloaded into its server.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the sanitizer's.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "detect_leaks=0 "               // Neither the server nor a service frees at its exit.
         "allocator_may_return_null=1 "  // A function may ask for too much.
         "protect_shadow_gap=0 "         // CUDA maps memory there.
         "use_sigaltstack=0 "            // The worker has its own.
         "verify_asan_link_order=0 alloc_dealloc_mismatch=0";  // See worker_delete.cpp.
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): likewise.
extern "C" void __asan_init();

namespace {

// Left to start in another library's first `malloc`, it can break a lock of the C library's.
__attribute__((constructor)) void start_sanitizer() { __asan_init(); }

}  // namespace
