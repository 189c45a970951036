#include "compiler/module_traits.hpp"

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

// Variables that the C runtime, <iostream>, nvcc and the CPU device add to a module.
bool is_toolchain_variable(std::string_view name) {
  const bool in_launch_stub = starts_with_any(name, {"_ZZ", "_ZGVZ"}) &&
                              contains_any(name, {"__device_stub_", "__nv_", "__cudaRegister"});
  // See PLCUDA_CPU_PER_CORE. The guard comes with the variables that it is for.
  const bool is_the_cpu_devices = contains(name, "B8per_core") || name == "__tls_guard";
  return in_launch_stub || is_the_cpu_devices ||
         starts_with_any(name, {"DW.ref.", "completed.", "__dso_handle", "_ZStL8__ioinit"}) ||
         contains_any(
             name, {"__fatDeviceText", "__cudaFatCubinHandle", "__fatbinwrap_", "__nv_hdl_helper"});
}

// A static object can be optimised down to its constructor. Before g++ 13, <iostream> adds one.
bool has_static_constructor(const std::vector<ElfSymbol>& host, bool uses_library_state) {
  const auto has = [&](std::string_view prefix) {
    return std::any_of(host.begin(), host.end(), [prefix](const ElfSymbol& symbol) {
      return symbol.name.starts_with(prefix);
    });
  };
  return has("_GLOBAL__sub_I_") && (uses_library_state || !has("_ZStL8__ioinit"));
}

bool is_driver_function(std::string_view name) {
  return name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
}

bool needs_gpu(std::string_view name) {
  if (is_one_of(name, {"cudaGetErrorName", "cudaGetErrorString"})) {
    return false;
  }
  return is_driver_function(name) ||
         starts_with_any(name, {"plcuda_gpu_", "cuda", "__cudaPushCallConfiguration",
                                "__cudaRegisterManagedVar", "cublas", "cudnn", "cufft", "curand",
                                "cusolver", "cusparse", "nccl", "npp", "nvjpeg"});
}

// These queue no work, or only through the worker's interceptors.
bool hides_no_work(std::string_view name) {
  return starts_with_any(name, {"__cuda", "cudaDeviceGet", "cudaFuncGet", "cudaFuncSet", "cudaGet",
                                "cudaOccupancy", "plcuda_gpu_allocate", "plcuda_gpu_array",
                                "plcuda_gpu_join_streams", "plcuda_gpu_row_mask"}) ||
         is_one_of(name,
                   {"cudaDeviceReset", "cudaDeviceSynchronize", "cudaFree", "cudaFreeHost",
                    "cudaHostAlloc", "cudaLaunchKernel_ptsz", "cudaMalloc", "cudaMallocHost",
                    "cudaMallocManaged", "cudaMemcpy_ptds", "cudaMemGetInfo", "cudaMemset_ptds",
                    "cudaPeekAtLastError", "cudaSetDevice", "cudaStreamSynchronize_ptsz"});
}

bool starts_threads(std::string_view name) {
  return starts_with_any(name, {"pthread_create", "thrd_create", "_ZNSt6thread15_M_start_thread"});
}

bool uses_hidden_seed(std::string_view name) {
  return is_one_of(name, {"rand", "srand", "random", "srandom", "drand48", "lrand48", "mrand48",
                          "srand48", "seed48", "lcong48"});
}

bool touches_library_state(std::string_view name) {
  return uses_hidden_seed(name) ||
         is_one_of(name, {"fetestexcept", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"});
}

// In the shared worker, what these do could not be put down to one call, or would reach others.
bool acts_outside_its_thread(std::string_view name) {
  return starts_threads(name) ||
         starts_with_any(name, {"cudaLaunchHostFunc", "cudaStreamAddCallback",
                                "cudaGraphAddHostNode", "cudaStreamBeginCapture", "GOMP_"}) ||
         is_one_of(name, {"fork", "vfork", "system", "popen", "posix_spawn", "posix_spawnp"});
}

bool uses_unseen_streams(std::string_view name) {
  return is_driver_function(name) ||
         starts_with_any(name, {"cublasCreate", "cublasLt", "cublasXt", "cudnn", "cufft", "curand",
                                "cusolver", "cusparse", "nccl", "npp", "nvjpeg"});
}

bool changes_the_process(std::string_view name) {
  if (is_driver_function(name)) {
    return contains_any(name, {"Alloc", "Create", "Load", "Open", "Register", "Reset", "Retain",
                               "CtxSet", "CtxPush", "CtxPop"});
  }
  // Wide output makes a stream refuse narrow output from then on.
  const bool writes_wide = contains_any(name, {"putwc", "fputws", "fwide", "_ZSt5wc"}) ||
                           (contains(name, "wprintf") && !contains(name, "swprintf"));
  return writes_wide ||
         starts_with_any(name, {"cudaDeviceSet", "cudaSetDeviceFlags", "cudaDeviceEnablePeer",
                                "cudaIpcOpen", "cudaLibraryLoad", "ncclCommInit", "setrlimit",
                                "_ZNSt6locale6global", "_ZNSt8ios_base15sync_with_stdio",
                                "_ZSt13set_terminate", "_ZSt15set_new_handler"}) ||
         is_one_of(name, {"alarm",           "chdir",
                          "clearenv",        "dup2",
                          "fchdir",          "feenableexcept",
                          "fesetenv",        "fesetround",
                          "freopen",         "freopen64",
                          "initstate",       "on_exit",
                          "pthread_atfork",  "pthread_key_create",
                          "pthread_sigmask", "putenv",
                          "setbuf",          "setenv",
                          "setitimer",       "setlocale",
                          "setstate",        "setvbuf",
                          "sigaction",       "sigaltstack",
                          "signal",          "sigprocmask",
                          "timer_create",    "umask",
                          "unsetenv"});
}

}  // namespace

bool is_host_static(const ElfSymbol& symbol) {
  return symbol.is_variable && symbol.is_writable && !symbol.section.starts_with(".data.rel.ro") &&
         !is_toolchain_variable(symbol.name);
}

// A static inside a device function has no shadow on the host, so only the cubin shows it.
bool is_device_static(const ElfSymbol& symbol) {
  return symbol.is_variable && symbol.section.starts_with(".nv.global") &&
         !starts_with_any(symbol.name, {"$str", "__unnamed_", "__cudart_", "__const_", "_ZTV"});
}

bool changes_shared_state(std::string_view name) {
  return changes_the_process(name) || uses_hidden_seed(name) ||
         is_one_of(name, {"strtok", "localtime", "gmtime", "asctime", "ctime"});
}

channel::ModuleTraits deduce_traits(const std::vector<ElfSymbol>& host,
                                    const std::vector<ElfSymbol>& device) {
  channel::ModuleTraits traits;
  for (const ElfSymbol& symbol : host) {
    traits.has_statics |= is_host_static(symbol);
    traits.uses_thrust |= symbol.name.starts_with("_ZN6thrust");
    if (symbol.section.empty()) {
      constexpr std::string_view wrapped = "__wrap_";
      const std::string_view name =
          symbol.name.substr(symbol.name.starts_with(wrapped) ? wrapped.size() : 0);
      traits.uses_gpu |= needs_gpu(name);
      traits.needs_full_waits |= (needs_gpu(name) && !hides_no_work(name)) || starts_threads(name);
      traits.uses_library_state |= touches_library_state(name);
      traits.has_managed_variables |= name == "__cudaRegisterManagedVar";
      traits.needs_own_process |= changes_the_process(name);
      traits.heeds_interrupts |= name == "plcuda_interrupted";
      traits.must_run_alone |= acts_outside_its_thread(name);
      traits.has_unseen_streams |= uses_unseen_streams(name);
      traits.checks_accesses |= name.starts_with("__asan_");
    }
  }
  traits.has_statics |= has_static_constructor(host, traits.uses_library_state);
  for (const ElfSymbol& symbol : device) {
    traits.has_statics |= is_device_static(symbol);
    traits.needs_full_waits |= is_one_of(symbol.name, {"vprintf", "__assertfail"});
    // Nothing outside a kernel can free what a kernel took from the device's heap.
    traits.needs_own_process |= symbol.section.empty() && symbol.name == "malloc";
    // A context has one buffer for what its kernels print.
    traits.must_run_alone |= symbol.name == "vprintf";
  }
  traits.must_run_alone |=
      traits.needs_own_process || traits.uses_library_state || traits.checks_accesses;
  return traits;
}

}  // namespace plcuda::compiler
