#pragma once

#include "compiler/disk_cache.hpp"
#include "compiler/nvcc.hpp"

namespace plcuda::compiler {

// Gives a program's module for one GPU, from the cache where it can.
class Builder {
 public:
  struct Options {
    Toolkit toolkit;
    SupportFiles support;
    int device_id;
    bool debug;
  };

  Builder(const Options& options, DiskCache cache, Waiter& waiter);

  CompiledModule build(const Program& program) const;

  // Writes the source into the cache for a person to read, and returns its path.
  Path keep_source(const Program& program) const;

 private:
  DiskCache cache_;
  Waiter& waiter_;
  Nvcc nvcc_;
};

}  // namespace plcuda::compiler
