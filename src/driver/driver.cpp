#include "driver/driver.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace plcuda::driver {

void* find_symbol(const char* name) {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
  void* const address = library != nullptr ? dlsym(library, name) : nullptr;
  if (address == nullptr) {
    throw Error(sqlstate::object_not_in_prerequisite_state, "NVIDIA driver not found")
        .detail("Loading it failed: {}.", dlerror())
        .hint("Install the driver, or set plcuda.device_type to \"cpu\".");
  }
  return address;
}

void check(Status status, std::string_view action) {
  if (status != success) {
    const char* name = nullptr;
    const char* description = nullptr;
    const bool known =
        error_name(status, &name) == success && error_string(status, &description) == success;
    throw Error(status == out_of_memory ? sqlstate::out_of_memory : sqlstate::system_error,
                "could not {}: {}", action,
                known ? fmt::format("{} ({})", description, name)
                      : fmt::format("CUDA driver error {}", status));
  }
}

Mapping::Mapping(Allocation allocation, size_t size, int device, Access access)
    : Mapping(allocation, size) {
  constexpr std::string_view action = "map an image on the GPU";
  check(reserve(&address_, size, 0, 0, 0), action);
  check(map(address_, size, 0, allocation, 0), action);
  mapped_ = true;
  const AccessGrant grant{.location = {on_device, device}, .access = access};
  check(grant_access(address_, size, &grant, 1), action);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a driver that allocates has the functions that free.
Mapping::~Mapping() {
  if (mapped_) {
    unmap(address_, size_);
  }
  if (address_ != 0) {
    unreserve(address_, size_);
  }
  release(allocation_);
}

}  // namespace plcuda::driver
