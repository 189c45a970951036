// Compiles a program for a GPU.
#pragma once

#include "compiler/toolkit.hpp"
#include "compiler/workspace.hpp"

namespace plcuda::compiler {

class Nvcc final : public Compiler {
 public:
  // `architecture` is a compute capability without its point: 90.
  Nvcc(Toolkit toolkit, SupportFiles support, OwnFiles own_files, int architecture, bool debug)
      : toolkit_(std::move(toolkit)),
        support_(std::move(support)),
        own_files_(std::move(own_files)),
        architecture_(architecture),
        debug_(debug) {}

  std::string build_key(const Program& program) const override;
  CompiledModule compile(const Program& program, const Path& directory,
                         Waiter& waiter) const override;

 private:
  std::string target_for(const Program& program) const;
  Arguments common_arguments(const Program& program) const;
  Arguments compile_arguments(const Program& program) const;
  Arguments link_arguments(const Program& program, bool with_linked_device_code) const;

  Toolkit toolkit_;
  SupportFiles support_;
  OwnFiles own_files_;
  int architecture_;
  bool debug_;
};

}  // namespace plcuda::compiler
