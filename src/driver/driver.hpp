// The part of NVIDIA's driver API that images, queries and the list of GPUs need. It is declared
// here so that the extension builds with no toolkit; a test compares it with the toolkit's header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/lazy_function.hpp"

namespace plcuda::driver {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;

using Address = unsigned long long;
using Allocation = unsigned long long;
using Handle = void*;  // A context, a module or a kernel.

inline constexpr int pinned_allocation = 1;
inline constexpr int shared_by_descriptor = 1;
inline constexpr int on_device = 1;
inline constexpr int attribute_major = 75;
inline constexpr int attribute_minor = 76;
inline constexpr int attribute_rdma = 116;

enum class Access : int { read = 1, write = 3 };

struct Location {
  int type;
  int id;
};

struct AllocationProperties {
  int type = pinned_allocation;
  int handle_types = shared_by_descriptor;
  Location location;
  void* unused[2] = {};
};

struct AccessGrant {
  Location location;
  Access access;
};

struct IpcHandle {
  char bytes[64];
};

// Loads the driver's library if need be. Throws if either is missing.
void* find_symbol(const char* name);

template <class... Parameters>
using Function = LazyFunction<find_symbol, Status(Parameters...)>;

inline Function<Status, const char**> error_name{"cuGetErrorName"};
inline Function<Status, const char**> error_string{"cuGetErrorString"};
inline Function<unsigned> initialize{"cuInit"};
inline Function<int*> device_count{"cuDeviceGetCount"};
inline Function<int*> version{"cuDriverGetVersion"};
inline Function<char*, int, int> device_name{"cuDeviceGetName"};
inline Function<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
inline Function<int*, int, int> can_access_peer{"cuDeviceCanAccessPeer"};
inline Function<size_t*, int> total_memory{"cuDeviceTotalMem_v2"};
inline Function<Handle*, int> retain_context{"cuDevicePrimaryCtxRetain"};
inline Function<int> release_context{"cuDevicePrimaryCtxRelease_v2"};
inline Function<Handle> set_context{"cuCtxSetCurrent"};
inline Function<> synchronize{"cuCtxSynchronize"};
inline Function<size_t*, const AllocationProperties*, int> granularity{
    "cuMemGetAllocationGranularity"};
inline Function<Allocation*, size_t, const AllocationProperties*, unsigned long long> create{
    "cuMemCreate"};
inline Function<Allocation> release{"cuMemRelease"};
inline Function<void*, Allocation, int, unsigned long long> export_allocation{
    "cuMemExportToShareableHandle"};
inline Function<Allocation*, void*, int> import_allocation{"cuMemImportFromShareableHandle"};
inline Function<Address*, size_t, size_t, Address, unsigned long long> reserve{
    "cuMemAddressReserve"};
inline Function<Address, size_t> unreserve{"cuMemAddressFree"};
inline Function<Address, size_t, size_t, Allocation, unsigned long long> map{"cuMemMap"};
inline Function<Address, size_t> unmap{"cuMemUnmap"};
inline Function<Address, size_t, const AccessGrant*, size_t> grant_access{"cuMemSetAccess"};
inline Function<Address*, size_t> allocate{"cuMemAlloc_v2"};
inline Function<Address> deallocate{"cuMemFree_v2"};
inline Function<IpcHandle*, Address> ipc_handle{"cuIpcGetMemHandle"};
inline Function<Address, unsigned char, size_t> fill{"cuMemsetD8_v2"};
inline Function<Address, const void*, size_t> upload{"cuMemcpyHtoD_v2"};
inline Function<Address, Address, size_t> copy{"cuMemcpyDtoD_v2"};
inline Function<Handle*, const void*> load_module{"cuModuleLoadData"};
inline Function<Handle> unload_module{"cuModuleUnload"};
inline Function<int*, Handle, int, size_t> resident_blocks{
    "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
inline Function<Handle*, Handle, const char*> find_kernel{"cuModuleGetFunction"};
inline Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                Handle, void**, void**>
    launch{"cuLaunchKernel"};

// Throws "could not <action>: <the driver's words>".
void check(Status status, std::string_view action);

// An allocation, mapped into this process for one GPU. The memory lives while any process maps it.
class Mapping {
 public:
  // Takes over the reference to the allocation.
  Mapping(Allocation allocation, size_t size, int device, Access access);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  Address address() const { return address_; }

 private:
  // Delegating to this makes the destructor run if the other constructor throws.
  Mapping(Allocation allocation, size_t size) : allocation_(allocation), size_(size) {}

  Allocation allocation_;
  size_t size_;
  Address address_ = 0;
  bool mapped_ = false;
};

}  // namespace plcuda::driver
