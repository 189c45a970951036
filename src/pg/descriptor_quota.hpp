#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <storage/fd.h>
}

namespace plcuda::pg {

// The most that are open at once while a child starts.
inline constexpr int descriptors_for_a_child = 8;

// Tells PostgreSQL of descriptors that it did not open, so that it leaves room for them.
class DescriptorQuota {
 public:
  explicit DescriptorQuota(int count) : DescriptorQuota() {
    for (; held_ < count; ++held_) {
      if (!call(AcquireExternalFD)) {
        throw Error(sqlstate::insufficient_resources, "too many open files to run PL/CUDA")
            .hint("Raise max_files_per_process, or the server's \"ulimit -n\".");
      }
    }
  }
  DescriptorQuota(const DescriptorQuota&) = delete;
  DescriptorQuota& operator=(const DescriptorQuota&) = delete;

  ~DescriptorQuota() {
    for (; held_ > 0; --held_) {
      ReleaseExternalFD();
    }
  }

 private:
  // Delegating to this makes the destructor run if the other constructor throws.
  DescriptorQuota() = default;

  int held_ = 0;
};

}  // namespace plcuda::pg
