#pragma once

#include "compiler/disk_cache.hpp"
#include "compiler/support_files.hpp"
#include "compiler/toolkit.hpp"

namespace plcuda::compiler {

// The compute capability to build for, without its point: that GPU's, or 90 where there is none,
// which every supported toolkit knows and which accepts the most programs.
int target_architecture(const Toolkit& toolkit, const SupportFiles& support, int device_id,
                        const DiskCache& cache, Waiter& waiter);

}  // namespace plcuda::compiler
