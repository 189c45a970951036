#pragma once

#include <memory>

#include "compiler/compiler.hpp"
#include "compiler/device_type.hpp"
#include "compiler/disk_cache.hpp"
#include "compiler/own_files.hpp"
#include "compiler/support_files.hpp"

namespace plcuda::compiler {

// Gives the module of a program of one kind for one device, from the cache where it can.
class Builder {
 public:
  struct Options {
    Program::Kind kind;
    DeviceType device_type;
    int device_id;
    std::string cuda_home;
    SupportFiles support;
    OwnFiles own_files;
    bool debug;
  };

  Builder(const Options& options, DiskCache cache, Waiter& waiter);

  CompiledModule build(const Program& program) const;

  // Writes the source into the cache for a person to read, and returns its path.
  Path keep_source(const Program& program) const;

 private:
  DiskCache cache_;
  OwnFiles own_files_;
  Waiter& waiter_;
  std::unique_ptr<Compiler> compiler_;
};

}  // namespace plcuda::compiler
