#include "worker/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <vector>

#include "base/error.hpp"
#include "worker/cpu_device.hpp"
#include "worker/cuda_api.hpp"
#include "worker/intercept.hpp"

namespace plcuda::worker {
namespace {

std::atomic<size_t> kept = 0;

// Modules, which are loaded from /proc, are not among them.
std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        const std::string_view path = object->dlpi_name;
        if (!path.empty() && !path.starts_with("/proc/")) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        }
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace

void keep_libraries_loaded() {
  const std::vector<std::string> paths = loaded_libraries();
  for (const std::string& path : paths) {
    dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  kept = paths.size();
}

size_t libraries_kept() { return kept; }

void* find_library_symbol(const char* name) {
  for (const std::string& path : loaded_libraries()) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      void* address = dlsym(library, name);
      dlclose(library);
      if (address != nullptr) {
        return address;
      }
    }
  }
  throw Error(sqlstate::undefined_function, "no loaded library defines {}", name);
}

void cuda::load_runtime(const std::string& path) {
  void* const runtime = dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
  if (runtime == nullptr) {
    throw Error(sqlstate::system_error, "could not load the CUDA runtime: {}", dlerror());
  }
  cpu_device::connect_if_cpu(runtime);
}

}  // namespace plcuda::worker
