#pragma once

#include "base/files.hpp"
#include "base/waiter.hpp"
#include "channel/module_image.hpp"
#include "compiler/program.hpp"

namespace plcuda::compiler {

struct CompiledModule {
  channel::ModuleImage image;
  std::string warnings;  // A line each.
  std::vector<std::string>
      outside_files;  // Every header that it read, other than ours, and any own libraries.
};

// Turns a program into a module for one kind of device.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // A hash of all that decides the outcome, outside files apart.
  virtual std::string build_key(const Program& program) const = 0;

  // Works in `directory`, which must be empty.
  virtual CompiledModule compile(const Program& program, const Path& directory,
                                 Waiter& waiter) const = 0;
};

}  // namespace plcuda::compiler
