// What the machine's GPUs are. Asking takes a process and a start of the driver, so the answers are
// cached. A failure is not.
#pragma once

#include <vector>

#include "compiler/disk_cache.hpp"
#include "compiler/support_files.hpp"
#include "compiler/toolkit.hpp"

namespace plcuda::compiler {

// The compute capability to compile for, like 90.
int target_architecture(const Toolkit& toolkit, const SupportFiles& support, int device_id,
                        const DiskCache& cache, Waiter& waiter);

struct Gpu {
  std::string name;
  uint64_t memory_bytes;
  std::string compute_capability;
  std::string driver;
  bool has_peer_access;
  bool has_rdma;
};

// Throws if the driver does not start.
std::vector<Gpu> list_gpus(const SupportFiles& support, const DiskCache& cache, Waiter& waiter);

// A quick look, which needs no driver.
bool may_have_several_gpus();

}  // namespace plcuda::compiler
